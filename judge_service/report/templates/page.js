const STEP = 50;
const [search, kind, shown, more] = ["search", "kind", "shown", "more"].map((id) => document.getElementById(id));
const groups = [...document.querySelectorAll("select.group")];

// Folds Turkish i, İ, I and ı together, which lower-casing alone does not.
const fold = (text) => text.replace(/[İı]/g, "i").toLowerCase();

const samples = [...document.querySelectorAll(".sample")].map((element) => ({
  element,
  text: fold([...element.querySelectorAll(".id, dd")].map((part) => part.textContent).join("\n")),
  kinds: JSON.parse(element.dataset.kinds),
  groups: JSON.parse(element.dataset.groups),
}));
let limit = STEP;

function show(newLimit) {
  limit = newLimit;
  const words = fold(search.value.trim());
  let found = 0;
  for (const sample of samples) {
    const fits =
      sample.text.includes(words) &&
      (!kind.value || sample.kinds.includes(kind.value)) &&
      groups.every((select, place) => !select.value || sample.groups[place].includes(select.value));
    sample.element.hidden = !fits || ++found > limit;
  }
  shown.value = `${found.toLocaleString("en")} of ${samples.length.toLocaleString("en")}`;
  more.hidden = found <= limit;
}

for (const control of [search, kind, ...groups]) control.addEventListener("input", () => show(STEP));
more.addEventListener("click", () => show(limit + 4 * STEP));
show(STEP);

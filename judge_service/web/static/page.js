// Filters and lists a page's cards. They are in the page itself, or else its server searches them.

const STEP = 50;
const byId = (id) => document.getElementById(id);
const [search, chosen, shown, more, list] = ["search", "chosen", "shown", "more", "list"].map(byId);
const selects = [...document.querySelectorAll(".filters select")];
const chunks = [...document.querySelectorAll("script.cards")];

// Lower-casing alone does not make one letter of the Turkish i, İ, I and ı.
const fold = (text) => text.replace(/[İı]/g, "i").toLowerCase();

// The tags of the link that was followed, apart from those that a list shows, and that link's text.
let link = { tags: [], label: "" };
let limit = STEP;
let latestSearch = 0;

async function unpack(chunk) {
  const binary = atob(chunk.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  chunk.remove();
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const embedded = chunks.length && Promise.all(chunks.map(unpack)).then((lists) => lists.flat());

function searchText(card) {
  const parts = [...card.parts, ...card.sides.flatMap((side) => side.parts)];
  const texts = parts.flatMap((part) => [part.pieces.join(""), part.answer, ...(part.marks ?? []).flatMap((line) => [line.ask, line.reason])]);
  return fold([card.id, ...texts].join("\n"));
}

async function find(words, tags) {
  if (!embedded) {
    const query = new URLSearchParams([["words", words], ["limit", limit], ...tags.map((tag) => ["tag", tag])]);
    return (await fetch(`cards?${query}`)).json();
  }
  const all = await embedded;
  const found = all.filter((card) =>
    tags.every((tag) => card.tags.includes(tag)) && (!words || (card.text ??= searchText(card)).includes(words)));
  // A short id is also part of many other texts, so the sample that has exactly this id comes first.
  const isNamed = (card) => fold(card.id) === words;
  const ordered = [...found.filter(isNamed), ...found.filter((card) => !isNamed(card))];
  return { found: found.length, total: all.length, cards: ordered.slice(0, limit) };
}

async function show(newLimit) {
  limit = newLimit;
  const thisSearch = ++latestSearch;
  list.ariaBusy = "true";
  const tags = [...link.tags, ...selects.filter((select) => select.value).map((select) => JSON.parse(select.value))];
  const { found, total, cards } = await find(fold(search.value.trim()), tags);
  if (thisSearch !== latestSearch) return;
  list.replaceChildren(...cards.flatMap((card, at) => {
    const heading = card.heading !== cards[at - 1]?.heading && card.heading ? [node("h3", "", card.heading)] : [];
    return [...heading, (card.element ??= drawCard(card, at === 0 && card.sides.length > 0))];
  }));
  shown.value = `${found.toLocaleString("en")} of ${total.toLocaleString("en")}`;
  more.hidden = found <= limit;
  chosen.hidden = !link.tags.length;
  chosen.textContent = `${link.label} ✕`;
  list.ariaBusy = "false";
}

// The filters are kept with the history's entry, since a browser restores a form without telling the script.
function filter() {
  show(STEP);
  try {
    history.replaceState({ values: [search, ...selects].map((control) => control.value), link }, "");
  } catch {
    // Browsers limit how often this may be called, and a sandboxed frame forbids it.
  }
}

function restore() {
  link = history.state?.link ?? link;
  [search, ...selects].forEach((control, at) => (control.value = history.state?.values[at] ?? control.value));
  show(STEP);
}

function follow(anchor) {
  for (const control of [search, ...selects]) control.value = "";
  link = { tags: [], label: anchor.closest("li")?.textContent.slice(0, 60) ?? anchor.textContent };
  for (const tag of JSON.parse(anchor.dataset.tags)) {
    // A list shows one tag at a time, so the second run of a pair has to stay with the link.
    const unused = selects.filter((select) => !select.value);
    const option = unused.flatMap((select) => [...select.options]).find(({ value }) => value && JSON.parse(value) === tag);
    if (option) option.selected = true;
    else link.tags.push(tag);
  }
  filter();
  byId("samples").scrollIntoView();
}

for (const control of [search, ...selects]) control.addEventListener("input", filter);
document.addEventListener("click", (event) => {
  const anchor = event.target.closest("a[data-tags]");
  if (!anchor) return;
  event.preventDefault();
  follow(anchor);
});
chosen.addEventListener("click", () => {
  link = { tags: [], label: "" };
  filter();
});
more.addEventListener("click", () => show(limit + 4 * STEP));
addEventListener("pageshow", restore);
restore();

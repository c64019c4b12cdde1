// Draws the one sample card, whose contents `web/card.py` defines. A sample's text is only ever set as text.

// A longer text is folded, and opens whole on a click.
const FOLD_CHARACTERS = 1500;
const FOLD_LINES = 24;
// A browser drops or obeys these, and a reader should see that they are there.
const HIDDEN = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069]/g;

const visible = (text) => text.replace(HIDDEN, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);

function node(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean).map((child) => (typeof child === "string" ? visible(child) : child)));
  return made;
}

function drawText(pieces, style, folds = true) {
  const text = node("div", `card-text ${style}`, ...pieces.map((piece, at) => (at % 2 ? node("mark", "", piece) : piece)));
  const whole = pieces.join("");
  if (!folds || (whole.length <= FOLD_CHARACTERS && whole.split("\n").length <= FOLD_LINES)) return text;
  const label = `Show all ${whole.length.toLocaleString("en")} characters`;
  const toggle = Object.assign(node("button", "card-fold", label), { type: "button" });
  text.classList.add("folded");
  toggle.addEventListener("click", () => (toggle.textContent = text.classList.toggle("folded") ? label : "Fold"));
  // A folded text shows the span that was read, which is often at its end.
  requestAnimationFrame(() => (text.scrollTop = Math.max(0, (text.querySelector("mark")?.offsetTop ?? 0) - 200)));
  return node("div", "", text, toggle);
}

function drawMarks(marks) {
  const rows = marks.map(({ mark, ask, note, reason }) =>
    node("tr", "", node("td", "mean", mark), node("td", "", node("b", "", ask), note && node("span", "quiet", ` (${note})`), node("p", "", reason))));
  return node("table", "marks", ...rows);
}

/** The contents of one part, without its title. */
export function drawPart(part, folds = true) {
  return [
    part.value && node("b", "", part.value),
    part.answer !== undefined && node("span", "", " read ", node("code", "", part.answer)),
    part.pieces.some(Boolean) && drawText(part.pieces, part.style, folds),
    part.marks && drawMarks(part.marks),
    ...(part.images ?? []).map((src) => Object.assign(node("img", "card-image"), { src, alt: "An image of the sample" })),
    ...(part.replies ?? []).map(([model, text]) =>
      node("details", "reply", node("summary", "", `Reply of ${model}`), drawText([text], "boxed"))),
  ].filter(Boolean);
}

export function drawParts(parts, folds = true) {
  return node("dl", "card-parts", ...parts.flatMap((part) => [node("dt", "", part.title), node("dd", "", ...drawPart(part, folds))]));
}

/** All that a card shows when it is open. */
export function drawBody({ parts, sides = [] }, folds = true) {
  const columns = sides.map((side) => node("div", "", node("h3", "", side.title), drawParts(side.parts, folds)));
  return node("div", "card-body", drawParts(parts, folds), columns.length && node("div", "sides", ...columns));
}

/** A card as one line of a list. Its body is drawn when it is first opened. */
export function drawCard(card, isOpen = false) {
  const [outcome, ...others] = card.kinds;
  const summary = node(
    "summary",
    "",
    node("span", `kind ${outcome}`, outcome),
    node("span", "id", card.attempt ? `${card.id} #${card.attempt}` : card.id),
    node("span", "preview", card.preview),
    ...others.map((kind) => node("span", "kind", kind)),
    node("span", "mean", card.score),
  );
  const details = node("details", "sample", summary);
  const fill = () => details.children.length === 1 && details.append(drawBody(card));
  summary.addEventListener("click", fill);
  details.addEventListener("toggle", fill);
  if (isOpen) fill();
  return Object.assign(details, { open: isOpen });
}

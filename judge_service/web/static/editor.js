// The rubric's text box, with line numbers, colours, undo and the list of mistakes.

import { $, element, emit } from "./ui.js";

const box = $("rubric-text");
// Only for colour: an indent, a key, the rest, and a comment that no quote comes before.
const LINE = /^([ -]*)([\p{L}\p{N}_"-]+(?=:(?: |$)))?(?:([^"'#]*)((?<!\S)#.*)|(.*))$/su;
const UNDO_PAUSE_MS = 1000;

// The browser forgets its own undo history when a script sets the text, as moving a weight does.
let history = [""];
let position = 0;
let lastEdit = {};

export const text = () => box.value;

/** Show another rubric, with no history. */
export function open(value) {
  box.value = value;
  [history, position, lastEdit] = [[box.value], 0, {}];
  paint();
}

/** Change the text in a step that can be undone. */
export function edit(value, kind) {
  box.value = value;
  remember(kind);
  paint();
}

/** Edits of one kind in quick succession, such as a typed word or a dragged slider, are one step. */
function remember(kind) {
  const time = performance.now();
  if (kind !== lastEdit.kind || time - lastEdit.time > UNDO_PAUSE_MS) position++;
  history.splice(position, Infinity, box.value);
  lastEdit = { kind, time };
}

/** Undo with -1, and redo with 1. The caret goes to the end of what changed. */
function step(by) {
  if (!history[position + by]) return;
  const [before, after] = [box.value, history[(position += by)]];
  let same = 0;
  while (same < after.length && before.at(-1 - same) === after.at(-1 - same)) same++;
  lastEdit = {};
  box.value = after;
  box.setSelectionRange(after.length - same, after.length - same);
  paint();
  emit("typed");
}

export function showMistakes(mistakes) {
  const lines = new Set(mistakes.map((mistake) => mistake.line));
  [...$("lines").children].forEach((line, index) => line.classList.toggle("mistake", lines.has(index + 1)));
  $("problems").replaceChildren(...mistakes.map(listed));
  $("problems").hidden = !mistakes.length;
  box.ariaInvalid = String(mistakes.length > 0);
}

function listed({ line, field, message }) {
  const location = line && element("b", { className: "bad" }, `Line ${line} `);
  const path = field && element("span", { className: "quiet" }, `${field}: `);
  return element("li", {}, element("button", { type: "button", onclick: () => goTo(line ?? 1) }, location, path, message));
}

function goTo(line) {
  const start = box.value.split("\n", line - 1).reduce((length, each) => length + each.length + 1, 0);
  box.setSelectionRange(start, start);
  box.focus({ preventScroll: true });
  $("lines").children[line - 1]?.scrollIntoView({ block: "center" });
}

function paint() {
  const lines = document.createDocumentFragment();
  for (const line of box.value.split("\n")) {
    const [, indent, key, value, comment, rest] = LINE.exec(line);
    const coloured = (className, part) => part && element("span", { className }, part);
    lines.append(element("div", {}, indent, coloured("key", key), value, coloured("quiet", comment), rest));
  }
  $("lines").replaceChildren(lines);
  box.scrollTop = 0; // it scrolls to the caret before the copy has grown
}

box.addEventListener("input", (event) => {
  remember(event.inputType);
  paint();
  emit("typed");
});

box.addEventListener("beforeinput", (event) => {
  const by = { historyUndo: -1, historyRedo: 1 }[event.inputType];
  if (!by) return;
  event.preventDefault();
  step(by);
});

document.addEventListener("keydown", (event) => {
  const by = (event.ctrlKey || event.metaKey) && { z: event.shiftKey ? 1 : -1, y: 1 }[event.key.toLowerCase()];
  if (!by || !event.target.closest("#editor, .weight")) return;
  event.preventDefault();
  step(by);
});

// Enter keeps the indent. Tab is left alone, so that the keyboard can leave the box.
box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
  const line = box.value.slice(0, box.selectionStart).split("\n").at(-1);
  if (document.execCommand("insertText", false, `\n${line.match(/^ */)[0]}`)) event.preventDefault();
});

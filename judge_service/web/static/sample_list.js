// The samples to pick from: the user's own, a file's and the rubric's examples.
// Editing a file's sample or an example makes a copy among the user's own, so that no edit is lost.

import { lastOutline } from "./draft.js";
import * as sample from "./sample_form.js";
import { $, element, emit, on } from "./ui.js";

const EMPTY = '{"output": ""}';

const own = { label: "Yours", rows: [] };
const file = { label: "", rows: [] };
const examples = { label: "The rubric's examples", rows: [] };
const groups = [own, file, examples];
const none = { label: "Type a sample, or drop a file", sample: EMPTY };
let current = none;

export const hasOwn = () => own.rows.some((row) => row.sample !== EMPTY);

/** Why the picked row of a file holds no sample, if it holds none. */
export const gap = () => current.error;

/** With `show`, a sample of the file takes the place of the picked one. */
export function setFile(label, rows, show) {
  file.label = label;
  replace(file, rows, show);
}

/** If the picked sample is one of the group's, the row at its index stays picked. */
function replace(group, rows, show) {
  const index = group.rows.indexOf(current);
  group.rows = rows;
  const row = rows[index] ?? rows[0] ?? examples.rows[0] ?? none;
  if (show && rows.length) pick(row);
  else if (index >= 0 || current === none) pick(row, rows[index] || current === none ? "replaced" : "picked");
  else list();
}

function pick(row, event = "picked") {
  const same = row.sample === current.sample && row.error === current.error;
  current = row;
  list();
  if (same && event === "replaced") return;
  sample.setText(row.sample ?? EMPTY, row.error);
  emit(event);
}

function list() {
  const option = (row) => element("option", { selected: row === current, row }, row.label);
  const filled = groups.filter(({ rows }) => rows.length);
  $("samples").replaceChildren(
    ...(current === none ? [option(none)] : []),
    ...filled.map(({ label, rows }) => element("optgroup", { label }, rows.map(option))),
  );
}

function addOwn(label) {
  own.rows.push({ label: label ?? `sample ${own.rows.length + 1}`, sample: EMPTY });
  return own.rows.at(-1);
}

$("samples").onchange = () => pick($("samples").selectedOptions[0].row);
$("new-sample").onclick = () => {
  pick(addOwn());
  document.querySelector("#fields:not([hidden]) textarea, #sample-json:not([hidden])").focus();
};

on("edited", () => {
  if (!own.rows.includes(current)) {
    current = addOwn(current === none ? null : `edited: ${current.label}`);
    list();
  }
  current.sample = sample.text();
});
on("opened", () => {
  if (examples.rows.includes(current)) pick(none);
  examples.rows = [];
  list();
});
on("outlined", () => replace(examples, lastOutline().examples));

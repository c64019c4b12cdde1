// The rubric being edited: checking its text, and writing weights and names into it.

import { call, Problem } from "./api.js";
import { $, counted, reporting, say } from "./dom.js";
import * as editor from "./editor.js";
import { on, tell } from "./events.js";
import { weightsMistake } from "./total.js";

const PAUSE_MS = 300;

// The last valid text, its outline, the values written into its slots since, and the text that they give.
let valid = null;
let timer;

/** The last valid text's outline, with its weights as moved. */
export const lastOutline = () => valid?.outline;

/** The outline, if it is that of the text in the editor. */
export const outline = () => (valid?.shown === editor.text() ? valid.outline : null);

const isChecked = () => outline() && valid.text === valid.shown;

export function open(text) {
  valid = null;
  editor.setText(text);
  $("editor").scrollTop = 0;
  editor.showMistakes([]);
  showChecking();
  tell("opened");
  return recheck();
}

/** The outline of the text in the editor. It throws if the text has a mistake. */
export async function check() {
  clearTimeout(timer);
  while (!isChecked()) await fetchOutline(editor.text());
  showChecked([]);
  return valid.outline;
}

/** `part` is a metric or a criterion of the outline. */
export function setWeight(part, weight) {
  part.weight = weight;
  valid.written.set(part.slot, String(weight));
  valid.shown = filled(valid.text, valid.written);
  editor.setText(valid.shown);
  if (weightsMistake(valid.outline)) recheck();
  else showChecked([]);
  tell("moved");
}

/** The checked text, under another name. */
export function renamed(name) {
  const { name: old, name_slot: slot } = valid.outline;
  if (name === old) return valid.text;
  const wasPlain = [...valid.text].slice(slot.start, slot.end).join("") === old;
  const plain = wasPlain && /^\p{L}/u.test(name) && !/^(true|false|null)$/i.test(name);
  return filled(valid.text, new Map([[slot, plain ? name : JSON.stringify(name)]]));
}

export function recheck() {
  return reporting("rubric-error", () => check().catch((error) => {
    if (error.details?.errors) return; // listed by line
    showState("Not checked", "warn");
    throw error;
  }));
}

/** An answer about a text that has changed meanwhile is dropped. */
async function fetchOutline(text) {
  try {
    const outline = await call("workbench/outline", { body: JSON.stringify({ text }) });
    if (text !== editor.text() || isChecked()) return;
    valid = { text, outline, shown: text, written: new Map() };
    tell("outlined");
  } catch (error) {
    if (!error.details?.errors) throw error;
    if (text !== editor.text()) return;
    showChecked(error.details.errors);
    throw new Problem("The rubric has mistakes. They are listed under its text.", { errors: error.details.errors });
  }
}

function showChecked(mistakes) {
  editor.showMistakes(mistakes);
  if (mistakes.length) showState(counted(mistakes.length, "mistake"), "bad");
  else showState("✓ Valid", "good");
}

function showState(words, tone) {
  say("checked", words);
  $("checked").className = `grow ${tone}`;
}

const showChecking = () => showState("Checking…", "quiet");

/** Slots count code points. The last is filled first, so that the others stay where they are. */
function filled(text, values) {
  const points = [...text];
  for (const [slot, value] of [...values].sort(([a], [b]) => b.start - a.start)) {
    points.splice(slot.start, slot.end - slot.start, slot.before + value + slot.after);
  }
  return points.join("");
}

on("typed", () => {
  showChecking();
  clearTimeout(timer);
  timer = setTimeout(recheck, PAUSE_MS);
});

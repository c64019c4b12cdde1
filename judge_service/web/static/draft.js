// The rubric being edited: checking its text, writing weights and names into it, and choosing its metrics.

import { call, Problem } from "./api.js";
import * as editor from "./editor.js";
import { $, emit, on, plural, showingErrors, showText } from "./ui.js";

const PAUSE_MS = 300;

// The last valid text, its outline, the values written into its spans since, and the text that they give.
let valid = null;
let timer;
const penalties = new Map(); // by `metric.criterion`

/** The last valid text's outline, with its weights as moved. */
export const lastOutline = () => valid?.outline;

/** The outline, if it is that of the text in the editor. */
export const outline = () => (valid?.shown === editor.text() ? valid.outline : null);

const isChecked = () => outline() && valid.text === valid.shown;

export function open(text) {
  valid = null;
  ticked.clear();
  penalties.clear();
  editor.open(text);
  $("editor").scrollTop = 0;
  editor.showMistakes([]);
  showChecking();
  emit("opened");
  return recheck();
}

/** The outline of the text in the editor. It throws if the text has a mistake. */
export async function check() {
  clearTimeout(timer);
  while (!isChecked()) await fetchOutline(editor.text());
  showChecked([]);
  return valid.outline;
}

/** A penalty that was moved to 0 is still one, though the text no longer says so. */
export function isPenalty(part, path) {
  if (part.weight) penalties.set(path, part.weight < 0);
  return Boolean(penalties.get(path));
}

/** `part` is a metric or a criterion of the outline. */
export function setWeight(part, weight) {
  showText("rubric-error", "");
  part.weight = weight;
  valid.written.set(part.weight_span, String(weight));
  valid.shown = filled(valid.text, valid.written);
  editor.edit(valid.shown, part);
  if (earnsNothing(valid.outline)) recheck();
  else showChecked([]);
  emit("moved");
}

/** Whether the service would refuse these weights, since nothing is left that can earn points. */
function earnsNothing({ metrics }) {
  const earns = ({ weight }) => weight > 0;
  const isIdle = (metric) => metric.criteria.length && !metric.has_sample_criteria && !metric.criteria.some(earns);
  return !metrics.some((metric) => !metric.optional && earns(metric)) || metrics.some(isIdle);
}

/** The checked text, under another name. */
export function renamed(name) {
  const { name: old, name_span: span } = valid.outline;
  if (name === old) return valid.text;
  const wasPlain = [...valid.text].slice(span.start, span.end).join("") === old;
  const plain = wasPlain && /^\p{L}/u.test(name) && !/^(true|false|null)$/i.test(name);
  return filled(valid.text, new Map([[span, plain ? name : JSON.stringify(name)]]));
}

export function recheck() {
  return showingErrors("rubric-error", () => check().catch((error) => {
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
    emit("outlined");
  } catch (error) {
    if (!error.details?.errors) throw error;
    if (text !== editor.text()) return;
    showChecked(error.details.errors);
    throw new Problem("The rubric has mistakes. They are listed under its text.", { errors: error.details.errors });
  }
}

function showChecked(mistakes) {
  editor.showMistakes(mistakes);
  if (mistakes.length) showState(plural(mistakes.length, "mistake"), "bad");
  else showState("✓ Valid", "good");
}

function showState(words, tone) {
  showText("checked", words);
  $("checked").className = `grow ${tone}`;
}

const showChecking = () => showState("Checking…", "quiet");

/** Spans count code points. The last is filled first, so that the others stay where they are. */
function filled(text, values) {
  const points = [...text];
  for (const [span, value] of [...values].sort(([a], [b]) => b.start - a.start)) {
    points.splice(span.start, span.end - span.start, span.before + value + span.after);
  }
  return points.join("");
}

// The metrics to run are those that are not optional, unless the user ticks others.
const ticked = new Map();

export const isChosen = (metric) => ticked.get(metric.name) ?? !metric.optional;

export const chosenMetrics = () => lastOutline()?.metrics.filter(isChosen) ?? [];

export const showsImages = () => chosenMetrics().some((metric) => metric.shows_images);

export function choose(metric, wanted) {
  ticked.set(metric.name, wanted);
  emit("chosen");
}

on("typed", () => {
  showChecking();
  clearTimeout(timer);
  timer = setTimeout(recheck, PAUSE_MS);
});

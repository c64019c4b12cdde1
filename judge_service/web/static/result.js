// Scoring the sample, and showing the result for only as long as it is valid.

import { call } from "./api.js";
import * as draft from "./draft.js";
import * as editor from "./editor.js";
import * as files from "./files.js";
import { showEvidence, showMetrics, showOutcomes } from "./metrics.js";
import * as sample from "./sample_form.js";
import { gap } from "./sample_list.js";
import { $, abortPrevious, on, plural, showingErrors, showText } from "./ui.js";

let scored = null; // {result, doubts, images, outline, asked, view, viewed}
let scoring = null; // what the request under way was made from
let preview = {}; // {key, criteria, turns}: the sample's own criteria and its messages
let drawn = {}; // what the cards were built from
const nextScoring = abortPrevious();
const nextView = abortPrevious();
const nextPreview = abortPrevious();

const chosenNames = () => draft.chosenMetrics().map(({ name }) => name);

/** Everything but the rubric that a metric's marks depend on. */
function asking() {
  return { sample: sample.withImages(), no_images: $("no-images").checked };
}

/** Joined as text, since JavaScript's objects would reorder keys and round numbers. */
function requestOf(outline, json, options) {
  return `{"rubric": ${outline.rubric}, "sample": ${json}, ${JSON.stringify(options).slice(1)}`;
}

/** A second click leaves the first one's request alone, unless something has changed since. */
export async function score() {
  await files.settled();
  const wanted = JSON.stringify([editor.text(), chosenNames(), asking()]);
  if (wanted === scoring) return;
  const signal = reset(wanted);
  await showingErrors("score-error", async () => {
    try {
      const outline = await draft.check();
      signal.throwIfAborted();
      const asked = asking();
      const result = await resultOf(outline, asked, signal);
      // The result stands without its doubts, so a failure here does not hide it.
      const doubts = await call("workbench/doubts", { body: JSON.stringify(result), signal }).catch(() => []);
      const images = result.images ? await imagesOf(outline, asked, signal) : [];
      signal.throwIfAborted();
      scored = { outline, asked, result, doubts, images, viewed: viewRequest(), view: await viewOf(result, signal) };
    } finally {
      if (!signal.aborted) setScoring(null);
    }
  });
}

async function resultOf(outline, asked, signal) {
  if (gap()) throw new Error(`There is no sample to score: ${gap()}`);
  const options = { metrics: chosenNames(), no_images: asked.no_images || !draft.showsImages() };
  if (!options.metrics.length) throw new Error("Tick a metric to run.");
  sample.parsed();
  try {
    return await call("workbench/score", { body: requestOf(outline, asked.sample, options), signal });
  } catch (error) {
    if (!error.details) throw error;
    if (error.details.result) return error.details.result; // its other metrics may have values
    throw new Error(error.message
      .replace(/ with `metrics` .*$/, " by unticking this one below")
      .replace("; send a data URI", "; drop its file on this page"));
  }
}

/** A result stores no images, so they are read again from the sample that was scored. */
function imagesOf(outline, asked, signal) {
  return call("workbench/images", { body: requestOf(outline, asked.sample, { no_images: false }), signal }).catch(() => []);
}

const viewRequest = () => JSON.stringify([editor.text(), chosenNames()]);

/** The service works out every number, under the weights that are in the editor now. */
async function viewOf(result, signal) {
  if (!chosenNames().length) return { remark: "No score: tick a metric" };
  try {
    const body = JSON.stringify({ text: editor.text(), metrics: chosenNames(), result });
    return await call("workbench/view", { body, signal });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    return { remark: `No score: ${error.details?.errors?.[0].message ?? error.message}` };
  }
}

/** After a weight has moved, the result is marked as busy until its new numbers have come. */
async function reweigh() {
  const [mine, signal] = [scored, nextView()];
  mine.viewed = viewRequest();
  $("result").ariaBusy = "true";
  const view = await viewOf(mine.result, signal).catch(() => null);
  if (signal.aborted) return;
  mine.view = { parts: mine.view.parts, ...view };
  $("result").ariaBusy = "false";
  show();
}

/** Scoring will say what is wrong with a sample, so a failure here only leaves the preview out. */
async function loadPreview() {
  const outline = draft.lastOutline();
  const isChat = /"(role|tool_calls|content|type)":/.test(sample.text());
  const key = outline?.metrics.some((metric) => isChat || metric.has_sample_criteria) && outline.marks_hash + sample.text();
  if (key === preview.key) return;
  const signal = nextPreview();
  preview = { ...preview, key };
  const body = key && requestOf(outline, sample.text(), { no_images: true });
  const found = key && (await call("workbench/preview", { body, signal }).catch(() => null));
  if (signal.aborted) return;
  preview = { ...found, key };
  sample.showTurns(preview.turns ?? []);
  show();
}

function reset(wanted = null) {
  const signal = nextScoring();
  scored = null;
  showText("score-error", "");
  setScoring(wanted);
  return signal;
}

function setScoring(wanted) {
  scoring = wanted;
  if (document.activeElement === $("stop")) $("score").focus();
  $("stop").hidden = !scoring;
  show();
}

/** What has changed since the result, if anything has that its marks depend on. */
function change() {
  if (draft.outline()?.marks_hash !== scored.outline.marks_hash) return "rubric";
  const asked = asking();
  return asked.sample !== scored.asked.sample || asked.no_images !== scored.asked.no_images ? "sample" : null;
}

function show() {
  const changed = scored && change();
  if (scored && !changed) scored.outline = draft.outline(); // it may have other weights
  if (scored && !changed && scored.viewed !== viewRequest()) reweigh();
  const { outline = draft.lastOutline(), result, view, images } = scored ?? {};
  const criteria = result ? null : preview.criteria;
  if (outline !== drawn.outline || result !== drawn.result || criteria !== drawn.criteria) {
    showMetrics(outline, result, criteria);
    if (result !== drawn.result) showEvidence(view?.parts, images);
    drawn = { outline, result, criteria };
  }
  showOutcomes(view?.metrics, !changed && outline === draft.outline());
  $("result").classList.toggle("stale", Boolean(changed));
  showText("doubts", scored && !changed && scored.doubts.map(({ message }) => `Doubt: ${message}`).join("\n"));
  showText("stale", changed && `These marks are from before the ${changed} changed.`);
  if (view && !changed) showScore(view, outline, result);
  else showHeadline({ remark: scoring ? "Scoring…" : changed ? "Out of date. Score again." : "Not scored." });
}

function showScore(view, outline, result) {
  showHeadline({ ...view, scale: view.total && `/ ${outline.scale}`, remark: view.remark ?? cost(result.usage) });
}

function showHeadline({ exact, total, scale, verdict, remark }) {
  const [word, tone] = verdict ?? [];
  showText("total", total ?? "–");
  $("total").title = exact ?? "";
  showText("scale", scale);
  showText("verdict", word);
  $("verdict").className = `chip ${tone ?? ""}`;
  showText("remark", remark);
}

function cost({ calls, cache_hits, tokens, cost_usd }) {
  const parts = [
    calls ? plural(calls, "judge call") : "No judge call",
    cache_hits && `${plural(cache_hits, "verdict")} from the cache`,
    tokens && plural(tokens, "token"),
    cost_usd && `$${cost_usd.toPrecision(2)}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

$("score").onclick = score;
$("stop").onclick = () => reset();
on("opened picked", reset);
on("typed moved edited replaced chosen", () => showText("score-error", ""));
on("typed outlined moved edited replaced chosen", show);
on("outlined picked edited replaced", loadPreview);

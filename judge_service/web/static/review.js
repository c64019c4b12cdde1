// The review page: one sample at a time, its questions, and the keys that answer them.
// The service sends the judge's marks only once every question has its label.

import { call } from "./api.js";
import { showFigures, showStrip } from "./review_progress.js";
import { $, element, showText } from "./ui.js";

const USES = { example: "Add as a worked example", test: "Add as a test" };
const PICKED = { hand: "was picked by hand", example: "is a worked example in the rubric", test: "is a test in the rubric" };

let overview;
let shown = null; // the sample, or null while another is loading
let byHand = false;
let active = null; // the subject of the question that keys answer
const marked = new Map(); // this sample's marks by subject, which may still be on their way
let isAhead = false; // keys were typed for a question that was not on the page
let queue = Promise.resolve();
let failures = 0;

const request = (path, body) => call(`workbench/review${path}`, { body: body && JSON.stringify(body) });
const questionOf = (subject) => shown?.questions.find((each) => each.subject === subject);
const differ = (one, other) => JSON.stringify(one) !== JSON.stringify(other);
const rounded = (number) => String(Number(number.toPrecision(6)));
const isRevealed = () => shown.state !== "unlabelled";
const position = () => overview.samples.findIndex(({ index }) => index === shown?.index);

/** Requests go in the order of the keys that caused them. A failure drops those that were typed ahead of it. */
function enqueue(work) {
  const failuresBefore = failures;
  showText("error", "");
  if (shown && isRevealed()) isAhead = false; // Until now, keys could only be meant for this sample.
  queue = queue.then(() => failures === failuresBefore && work()).catch((error) => {
    failures += 1;
    marked.clear();
    showText("error", error.message);
  });
}

async function start() {
  overview = await request("");
  showText("run", `${overview.rubric} · labels in ${overview.labels_file}`);
  showFigures();
  await load(`/samples/${(overview.samples.find(({ state }) => state === "unlabelled") ?? overview.samples[0]).index}`);
}

/** Keys do nothing meanwhile, so that no sample is marked unseen. */
async function load(path, isPicked = false) {
  const before = shown;
  shown = null;
  try {
    const sample = await request(path);
    byHand = isPicked;
    showAnew(sample);
    $("texts").scrollTop = 0;
  } finally {
    shown ??= before;
  }
}

const open = (index) => enqueue(() => load(`/samples/${index}`));

function step(by) {
  const sample = overview.samples[position() + by];
  if (sample) open(sample.index);
}

/** The next sample with no labels, which another tab may have changed. */
function next() {
  enqueue(async () => {
    if (!isRevealed()) return;
    overview = await request("");
    const [from, { samples }] = [position() + 1, overview];
    const due = [...samples.slice(from), ...samples.slice(0, from)].find(({ state }) => state === "unlabelled");
    if (due) await load(`/samples/${due.index}`);
    else showText("status", "The whole draw is labelled. For more, start again with a larger --sample.");
  });
}

/** The next question that needs a mark, going round from the one after `subject`. */
function dueAfter(subject) {
  const from = shown.questions.findIndex((each) => each.subject === subject) + 1;
  const round = [...shown.questions.slice(from), ...shown.questions.slice(0, from)];
  return round.find((each) => each.label === null && !marked.has(each.subject))?.subject ?? null;
}

function mark(subject, value) {
  const [{ index }, { title }, earlier] = [shown, questionOf(subject), marked.get(subject)];
  marked.set(subject, value);
  activate(dueAfter(subject));
  enqueue(async () => {
    if (shown.index !== index) return;
    // The card of one pair gives way to that of the next.
    const previous = questionOf(subject) ? questionOf(subject).label : earlier;
    try {
      show(await request(`/samples/${index}/label`, { subject, value, previous, by_hand: byHand }));
    } catch (error) {
      const newer = error.details?.status === 409 && await request(`/samples/${index}`).catch(() => null);
      if (newer) showAnew(newer);
      activate(questionOf(subject) ? subject : null);
      // Whoever is typing has gone on to another question, so keys must do nothing until this is seen.
      showText("unsaved-title", `Your mark for "${title}" did not go through`);
      showText("unsaved-reason", error.message);
      $("unsaved").showModal();
      throw error;
    }
    if (isRevealed()) showFigures();
  });
}

function addToRubric(subject, use) {
  const { index } = shown;
  const reason = $(`question ${subject}`).querySelector("[name=reason]").value;
  enqueue(async () => {
    show(await request(`/samples/${index}/rubric`, { subject, use, reason }));
    showFigures();
  });
}

function showAnew(sample) {
  marked.clear();
  $("questions").replaceChildren();
  active = null;
  show(sample, null);
}

/** A reply can arrive between any two keys, so it leaves typed text alone, and only a new question takes the focus. */
function show(sample, before = shown) {
  shown = sample;
  if (position() >= 0) overview.samples[position()] = sample;
  else if (sample.questions.some(({ label }) => label !== null)) overview.samples.push(sample);
  const drawn = position() >= 0 && position() < overview.drawn ? `${position() + 1} of ${overview.drawn} · ` : "";
  showText("position", `${drawn}id ${sample.id}${sample.attempt ? `, attempt ${sample.attempt}` : ""}`);
  if (differ(before?.texts, sample.texts)) showTexts(sample);
  showCards(sample, before);
  activateNew(sample, before);
  $("questions").querySelector(".judged:has(.bad)")?.scrollIntoView({ block: "nearest" });
  $("next").hidden = !isRevealed();
  showText("status", statusOf(sample));
  showStrip(overview, sample.index, open);
}

/** A label can bring further questions, as after a pair or a metric that another requires. */
function showCards({ questions, picked }, before) {
  const earlier = new Map(before?.questions.map((each) => [each.subject, each]));
  for (const subject of earlier.keys()) if (!questionOf(subject)) $(`question ${subject}`).remove();
  for (const [index, question] of questions.entries()) {
    const old = earlier.get(question.subject);
    if (!old) $("questions").insertBefore(card(question), $("questions").children[index] ?? null);
    if (differ(old, question) || picked !== before.picked) showMarks(question);
  }
}

/** Go to a question that has just appeared, unless the user is busy with another. */
function activateNew({ questions }, before) {
  const isNew = ({ subject }) => !before?.questions.some((each) => each.subject === subject);
  if (active && !questionOf(active)) [active, isAhead] = [null, true];
  const isIdle = !before || (!active && !document.activeElement.matches("input"));
  if (!isIdle || !questions.some(isNew)) return;
  // The keys that follow may be the rest of a number, or be meant for another question.
  activate(isAhead ? null : dueAfter(null));
  showText("paused", isAhead && !isRevealed() && "The questions changed while you were typing. Press ↓ to go on.");
}

/** Put the saved label, and the judge's mark once it has come, on a question's card. */
function showMarks(question) {
  const { subject, options, label, top, judged } = question;
  const place = $(`question ${subject}`);
  for (const [index, button] of place.querySelectorAll(".options button").entries()) {
    button.ariaPressed = String(label === options[index].value);
  }
  const box = place.querySelector("[name=mark]");
  if (box) {
    box.defaultValue = label === null ? "" : rounded(label * top); // It does not replace what was typed.
    box.oninput();
  }
  place.querySelector(".judged")?.remove();
  if (judged) place.append(verdict(question));
}

function statusOf({ state, picked, output_side, questions }) {
  const disputed = questions.filter(({ judged }) => judged && !judged.agrees).map(({ title }) => title);
  const states = {
    unlabelled: "The judge's marks show once you have given all of yours.",
    agrees: "The judge agrees with you.",
    disagrees: `The judge disagrees with you on: ${disputed.join(", ")}.`,
  };
  const why = picked ? (PICKED[picked] ?? PICKED.hand) : byHand && state === "unlabelled" && PICKED.hand;
  const side = output_side && `${output_side} is this run's output.`;
  return [states[state], side, why && `This sample ${why}, so it stays out of the figures.`].filter(Boolean).join(" ");
}

function showTexts({ index, texts, instructions, sees_images }) {
  const block = ({ title, text, role }) => element("div", { className: role },
    element("h3", {}, title), element("div", { className: "text" }, text || element("i", { className: "quiet" }, "empty")));
  const pair = texts.filter(({ role }) => role === "pair");
  const images = element("p", { className: "images" });
  $("texts").replaceChildren(...[
    ...instructions.map((text) => element("details", {},
      element("summary", {}, "The judge's instructions"), element("div", { className: "text" }, text))),
    ...texts.filter(({ role }) => role === "context").map(block),
    sees_images && overview.has_images && images,
    pair.length > 0 && element("div", { className: "sides" }, pair.map(block)),
    ...texts.filter(({ role }) => role === "graded").map(block),
    sees_images && !overview.has_images
      && element("small", {}, "Results keep no images. If this sample has any, show them with --outputs."),
  ].filter(Boolean));
  if (!images.isConnected) return;
  request(`/samples/${index}/images`).then(
    (sources) => images.append(...sources.map((src) => element("img", { src, alt: "An image of the sample" }))),
    (error) => images.append(element("span", { className: "bad" }, error.message)),
  );
}

/** Marks, and levels such as "5" or "5 stars", go by their digit. Others count from 1, and some have a letter too. */
function keysOf({ kind, options }, { title }, index) {
  const digits = options.map((each) => each.title.match(/^\d(?!\d)/)?.[0]);
  if (new Set(digits.filter(Boolean)).size === options.length) return [digits[index]];
  const letter = kind === "pair" ? "a=b"[index] : { yes: "y", no: "n" }[title];
  return [index < 9 && String(index + 1), letter].filter(Boolean);
}

function card(question) {
  const { subject, title, ask, options } = question;
  const buttons = options.map((option, index) => element("button",
    // The second click of a double click could land on the next question's card.
    { type: "button", onclick: ({ detail }) => shown && detail < 2 && mark(subject, option.value) },
    keysOf(question, option, index)[0] !== option.title
      && element("kbd", { ariaHidden: "true" }, keysOf(question, option, index)[0]),
    element("b", {}, option.title), option.meaning && element("small", {}, option.meaning)));
  const place = element("div", { id: `question ${subject}`, className: "question", role: "group", ariaLabel: title, tabIndex: -1 },
    element("h3", {}, title),
    element("p", { className: "reason" }, ask),
    options.length ? element("div", { className: `options ${question.kind}` }, buttons) : markBox(question));
  place.addEventListener("focusin", () => highlight(subject));
  return place;
}

/** A text box, since a browser's number box drops a comma, and would save 7,5 as 75. */
function markBox({ subject, title, top }) {
  const box = element("input", { name: "mark", inputMode: "decimal", autocomplete: "off", ariaLabel: title });
  const hint = element("small");
  const typed = () => (/^(\d+\.?\d*|\.\d+|\d+,\d\d?)$/.test(box.value.trim()) ? Number(box.value.replace(",", ".")) : NaN);
  box.oninput = () => {
    box.setCustomValidity(typed() <= top ? "" : `Type a number from 0 to ${top}, with a point before any decimals.`);
    const saved = box.defaultValue;
    const isChanged = box.value !== saved && rounded(typed()) !== saved;
    hint.className = isChanged && saved ? "bad" : "";
    hint.textContent = `0 to ${top}, then Enter${isChanged ? `. ${saved ? `Still ${saved}` : "Not saved yet"}.` : ""}`;
  };
  const onsubmit = (event) => {
    event.preventDefault();
    if (shown) mark(subject, typed() / top);
  };
  return element("form", { className: "options", onsubmit }, box, hint);
}

function verdict(question) {
  const { value, reason, agrees } = question.judged;
  const option = question.options.find((each) => Math.abs(each.value - value) < 1e-6);
  const leaning = question.kind === "pair" && `leans to ${value > 0.5 ? "A" : "B"}`;
  const words = option?.title ?? (leaning || `${Number((value * question.top).toPrecision(3))} of ${question.top}`);
  return element("div", { className: "judged" },
    element("p", {}, "The judge: ", element("span", { className: `chip ${agrees ? "good" : "bad"}` }, words)),
    element("p", { className: "reason" }, reason),
    !agrees && mending(question));
}

function mending({ subject, can_be_example }) {
  const file = overview.rubric_file;
  if (!file) return element("small", {}, "To add this to the rubric, give the review a rubric file with --rubric.");
  if (shown.picked in USES) return element("small", {}, `Added to ${file}, which keeps the marks that it got then. Score again to see what changes.`);
  const buttons = Object.entries(USES).filter(([use]) => use === "test" || can_be_example).map(([use, words]) => element(
    "button", { type: "button", name: use, title: `Add your marks to ${file}`, onclick: () => addToRubric(subject, use) },
    words, element("kbd", { ariaHidden: "true" }, use[0].toUpperCase()),
  ));
  const reason = element("input", { name: "reason", maxLength: 2000, ariaLabel: "Your reason" });
  reason.placeholder = "Why your mark is right (optional)";
  return element("div", { className: "buttons" }, reason, buttons);
}

function highlight(subject) {
  active = subject;
  if (subject) isAhead = false;
  showText("paused", "");
  for (const each of $("questions").children) each.ariaCurrent = String(each === $(`question ${subject}`));
}

function activate(subject) {
  highlight(subject);
  const current = $(`question ${subject}`);
  const box = current?.querySelector("[name=mark]");
  if (current) (box ?? current).focus();
  else document.activeElement.blur();
  box?.select();
}

function onKey(key) {
  const subjects = shown.questions.map(({ subject }) => subject);
  const move = (by) => {
    if (active) activate(subjects.at((subjects.indexOf(active) + by) % subjects.length));
    else activate(by < 0 ? subjects.at(-1) : (dueAfter(null) ?? subjects[0]));
  };
  const add = (use) => {
    const selector = `button[name=${use}]`;
    ($(`question ${active}`)?.querySelector(selector) ?? $("questions").querySelector(selector))?.click();
  };
  const question = questionOf(active);
  const option = question?.options.find((each, index) => keysOf(question, each, index).includes(key));
  if (option) return () => mark(active, option.value);
  return {
    enter: next, arrowleft: () => step(-1), arrowright: () => step(1), arrowup: () => move(-1), arrowdown: () => move(1),
    e: () => add("example"), t: () => add("test"),
  }[key];
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const isVertical = key === "ArrowUp" || key === "ArrowDown";
  const isTyping = target.matches("input") && !(isVertical && target.name === "mark");
  if (isTyping || (key === "Enter" && target.matches("button, a, summary")) || (isVertical && target === $("texts"))) return;
  if (key.length === 1 && !(shown && active)) isAhead = true;
  if (!shown) return;
  // After a click beside its box, a number still goes to the active question.
  if (/^[\d.]$/.test(key) && questionOf(active)?.options.length === 0) return activate(active);
  const action = onKey(key.toLowerCase());
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
});

$("previous").onclick = () => step(-1);
$("following").onclick = () => step(1);
$("next").onclick = next;
$("find").onsubmit = (event) => {
  event.preventDefault();
  enqueue(() => load(`/find?${new URLSearchParams(new FormData($("find")))}`, true));
};
enqueue(start);

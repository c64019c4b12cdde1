// The review page: one sample at a time, its questions, and the keys that answer them.
// The service sends the judge's marks only once every question has its label.

import { call } from "./api.js";
import { drawBody } from "./card.js";
import { showFigures, showStrip } from "./review_progress.js";
import { $, element, showDialog, showText } from "./ui.js";

const NOTE_PAUSE_MS = 600; // A note is saved whenever typing stops for this long.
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
const undoable = []; // each saved mark as {index, subject, previous}, the latest last
let rubricFile = null; // the one that the user chose, where several could be the run's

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

/** With null as the value, the label is removed. */
function mark(subject, value, isUndo = false) {
  const [{ index, token }, { title }, earlier] = [shown, questionOf(subject), marked.get(subject)];
  const note = $(`question ${subject}`).querySelector("[name=note]").value;
  if (value === null) marked.delete(subject);
  else marked.set(subject, value);
  activate(isUndo ? subject : dueAfter(subject));
  enqueue(async () => {
    if (shown.index !== index) return;
    // The card of one pair gives way to that of the next.
    const previous = questionOf(subject) ? questionOf(subject).label : earlier;
    try {
      show(await request(`/samples/${index}/label`, { subject, value, previous, note, token, by_hand: byHand }));
      if (!isUndo && previous !== value) undoable.push({ index, subject, previous });
    } catch (error) {
      const newer = error.details?.status === 409 && await request(`/samples/${index}`).catch(() => null);
      if (newer?.token === token) showAnew(newer);
      activate(questionOf(subject) ? subject : null);
      // Whoever is typing has gone on to another question, so keys must do nothing until this is seen.
      showText("unsaved-title", `Your mark for "${title}" did not go through`);
      showText("unsaved-reason", error.message);
      $("unsaved").showModal();
      throw error;
    }
    if (isRevealed() || isUndo) showFigures();
  });
}

/** Take back the latest mark, on whichever sample it was given. */
function undo() {
  enqueue(async () => {
    const latest = undoable.pop();
    if (!latest) return showText("status", "There is no mark to take back.");
    if (shown.index !== latest.index) await load(`/samples/${latest.index}`);
    if (questionOf(latest.subject)) mark(latest.subject, latest.previous, true);
  });
}

/** A note that is typed before its label is saved with that label. */
function saveNote(subject, note) {
  const { index, token } = shown;
  enqueue(async () => {
    const label = shown.index === index ? (questionOf(subject)?.label ?? null) : null;
    if (label !== null) show(await request(`/samples/${index}/label`, { subject, value: label, previous: label, note, token }));
  });
}

/** Resolves to the file to change, or to null if the user does not choose one. */
async function chooseRubric() {
  const files = overview.rubric_files;
  if (files.length === 1 || rubricFile) return rubricFile ?? files[0];
  $("rubric-file").replaceChildren(new Option("Choose a file", ""), ...files.map((file) => new Option(file, file)));
  return (rubricFile = (await showDialog($("rubric-dialog"))) ? $("rubric-file").value : null);
}

function addToRubric(subject, use) {
  const { index, token } = shown;
  const reason = $(`question ${subject}`).querySelector("[name=note]").value;
  enqueue(async () => {
    const file = await chooseRubric();
    if (!file) return;
    show(await request(`/samples/${index}/rubric`, { subject, use, reason, file, token }));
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
  const effect = picked in USES ? "so it stays out of the figures of runs with that rubric" : "so it stays out of the figures";
  return [states[state], side, why && `This sample ${why}, ${effect}.`].filter(Boolean).join(" ");
}

function showTexts({ index, texts, instructions, sees_images }) {
  const partsOf = (...roles) => texts.filter(({ role }) => roles.includes(role))
    .map(({ title, text }) => ({ title, pieces: [text || "(empty)"], style: text ? "boxed" : "quiet" }));
  const sides = partsOf("pair").map((part) => ({ title: part.title, parts: [part] }));
  // Nothing is folded here, since a label is about the whole text.
  const draw = (images) => drawBody({ parts: [...partsOf("context"), ...images, ...partsOf("graded")], sides }, false);
  const absent = { title: "Images", pieces: ["Results keep no images. If this sample has any, show them with --outputs."], style: "quiet" };
  const body = draw(sees_images && !overview.has_images ? [absent] : []);
  $("texts").replaceChildren(...instructions.map((text) => element("details", {},
    element("summary", {}, "The judge's instructions"), element("div", { className: "text" }, text))), body);
  if (!sees_images || !overview.has_images) return;
  request(`/samples/${index}/images`).then(
    (images) => images.length && body.replaceWith(draw([{ title: "Images", pieces: [], images }])),
    (error) => body.replaceWith(draw([{ title: "Images", pieces: [error.message], style: "bad" }])),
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
  const { subject, title, ask, options, kind, warning } = question;
  let pause;
  const save = (box) => {
    clearTimeout(pause);
    if (shown && box.isConnected) saveNote(subject, box.value);
  };
  const buttons = options.map((option, index) => element("button",
    // The second click of a double click could land on the next question's card.
    { type: "button", onclick: ({ detail }) => shown && detail < 2 && mark(subject, option.value) },
    keysOf(question, option, index)[0] !== option.title
      && element("kbd", { ariaHidden: "true" }, keysOf(question, option, index)[0]),
    element("b", {}, option.title), option.meaning && element("small", {}, option.meaning)));
  const place = element("div", { id: `question ${subject}`, className: "question", role: "group", ariaLabel: title, tabIndex: -1 },
    element("h3", {}, title),
    element("p", { className: "reason" }, ask),
    warning && element("p", { className: "warn" }, warning),
    options.length > 0 && element("div", { className: `options ${kind}` }, buttons),
    kind === "marks" && markBox(question),
    element("input", {
      name: "note", maxLength: 2000, ariaLabel: `Your note on ${title}`, placeholder: "A note on why (optional)",
      defaultValue: question.note, onchange: ({ target }) => save(target),
      oninput: ({ target }) => {
        clearTimeout(pause);
        pause = setTimeout(save, NOTE_PAUSE_MS, target);
      },
      onkeydown: ({ key }) => key === "Enter" && place.focus(),
    }));
  place.addEventListener("focusin", () => highlight(subject));
  return place;
}

/** A text box, since a browser's number box drops a comma, and would save 7,5 as 75. */
function markBox({ subject, title, bottom, top, options }) {
  const box = element("input", { name: "mark", inputMode: "decimal", autocomplete: "off", ariaLabel: title });
  const hint = element("small");
  const typed = () => (/^(\d+\.?\d*|\.\d+|\d+,\d\d?)$/.test(box.value.trim()) ? Number(box.value.replace(",", ".")) : NaN);
  box.oninput = () => {
    box.setCustomValidity(typed() >= bottom && typed() <= top ? "" : `Type a number from ${bottom} to ${top}, with a point before any decimals.`);
    const saved = box.defaultValue;
    const isChanged = box.value !== saved && rounded(typed()) !== saved;
    hint.className = isChanged && saved ? "bad" : "";
    hint.textContent = `${options.length ? "Or any mark from " : ""}${bottom} to ${top}, then Enter${isChanged ? `. ${saved ? `Still ${saved}` : "Not saved yet"}.` : ""}`;
  };
  const onsubmit = (event) => {
    event.preventDefault();
    if (shown) mark(subject, typed() / top);
  };
  return element("form", { className: "options", onsubmit }, box, hint);
}

function verdict(question) {
  const { words, reason, agrees } = question.judged;
  return element("div", { className: "judged" },
    element("p", {}, "The judge: ", element("span", { className: `chip ${agrees ? "good" : "bad"}` }, words)),
    element("p", { className: "reason" }, reason),
    !agrees && mending(question));
}

function mending({ subject, can_be_example, added }) {
  const files = overview.rubric_files;
  if (!files.length) return element("small", {}, "To add this to the rubric, give the review a rubric file with --rubric.");
  const file = rubricFile ?? (files.length === 1 ? files[0] : "the rubric");
  if (added) return element("small", {}, `Added to ${file}, which keeps the marks that it got then. Score again to see what changes.`);
  return element("div", { className: "buttons" }, Object.entries(USES).filter(([use]) => use === "test" || can_be_example).map(
    ([use, words]) => element(
      "button", { type: "button", name: use, title: `Add your marks and your note to ${file}`, onclick: () => addToRubric(subject, use) },
      words, element("kbd", { ariaHidden: "true" }, use[0].toUpperCase()),
    )));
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
  const box = questionOf(subject)?.options.length === 0 ? current.querySelector("[name=mark]") : null;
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
    e: () => add("example"), t: () => add("test"), u: undo, pagedown: () => scrollTexts(1), pageup: () => scrollTexts(-1),
  }[key];
}

/** The texts scroll by themselves on a wide screen, and with the page on a narrow one. */
function scrollTexts(direction) {
  const scroller = $("texts").scrollHeight > $("texts").clientHeight ? $("texts") : document.scrollingElement;
  scroller.scrollBy(0, direction * scroller.clientHeight * 0.9);
}

/** Whether a key in a box is for the review, and not for the text in the box. */
function leavesBox({ key, target }) {
  if (key === "PageDown" || key === "PageUp") return true;
  if (target.name !== "mark") return false;
  // Sideways arrows move the caret only while a number is being typed.
  const isTyped = target.value !== "" && target.value !== target.defaultValue;
  return key === "ArrowUp" || key === "ArrowDown" || /^[etu]$/i.test(key) || (key.startsWith("Arrow") && !isTyped);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const isVertical = key === "ArrowUp" || key === "ArrowDown";
  const isTyping = target.matches("input") && !leavesBox(event);
  if (isTyping || (key === "Enter" && target.matches("button, a, summary")) || (isVertical && target === $("texts"))) return;
  if (key.length === 1 && key !== "u" && !(shown && active)) isAhead = true;
  if (!shown) return;
  // After a click beside its box, a number still goes to the active question.
  if (/^[\d.]$/.test(key) && questionOf(active)?.options.length === 0) return activate(active);
  const action = onKey(key.toLowerCase());
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("Page")) action();
});

$("previous").onclick = () => step(-1);
$("following").onclick = () => step(1);
$("next").onclick = next;
$("undo").onclick = undo;
$("find").onsubmit = (event) => {
  event.preventDefault();
  enqueue(() => load(`/find?${new URLSearchParams(new FormData($("find")))}`, true));
};
enqueue(start);

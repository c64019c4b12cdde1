// Each metric and criterion, with its weight, and its mark and reason once there is a result.
// Above them is the sample's card, which opens by itself where a grader read a span of the output.

import { drawBody } from "./card.js";
import { choose, isChosen, isPenalty, setWeight } from "./draft.js";
import { $, element, own } from "./ui.js";

const MAX_WEIGHT = 1e6;
const ORDERS = { output_first: "With the output as Reply 1", baseline_first: "With the output as Reply 2" };

/** Until there is a result, `preview` has the criteria that the sample brings to each metric. */
export function showMetrics(outline, result, preview) {
  const focused = $("metrics").contains(document.activeElement) && document.activeElement.id;
  const cards = outline?.metrics.map((metric) => card(metric, outline, result, own(preview, metric.name)));
  $("metrics").replaceChildren(...(cards ?? []));
  if (focused) $(focused)?.focus();
}

/** Fill in the numbers, which change as a weight moves. The cards stay, so that a drag goes on. */
export function showOutcomes(views, movable) {
  for (const card of $("metrics").children) {
    const { value = "–", is_error = false, is_flipped, reason, marks } = own(views, card.dataset.name) ?? {};
    card.querySelector(".value").textContent = value;
    card.querySelector(".value").classList.toggle("bad", is_error);
    Object.assign(card.querySelector(".outcome"), { textContent: reason ?? "", hidden: !reason });
    card.querySelector(".flipped").hidden = !is_flipped;
    for (const row of card.querySelectorAll(".criterion")) {
      const marked = own(marks, row.dataset.name);
      if (!marked) continue;
      row.querySelector(".mark").replaceChildren(element("span", { className: `chip ${marked.tone}` }, marked.mark));
      if (marked.note) row.querySelector(".kind").textContent = marked.note;
    }
  }
  for (const control of $("metrics").querySelectorAll("fieldset")) control.disabled = !movable;
}

function card(metric, outline, result, preview) {
  const graded = own(result?.metrics, metric.name);
  const tick = (outline.metrics.length > 1 || !isChosen(metric)) && element("input", {
    type: "checkbox", id: `run ${metric.name}`, checked: isChosen(metric), title: "Run this metric",
    onchange: (event) => choose(metric, event.target.checked),
  });
  const title = element("h3", {}, element("label", {}, tick, metric.title), " ", element("small", {}, metric.grader));
  const weight = weightControl(metric, outline.metrics, metric.name, false);
  const marked = Object.entries(graded?.criteria ?? {}).map(([name, each]) => ({ name, ...each }));
  const fromSample = preview ?? marked.filter(({ name }) => !metric.is_pair && !metric.criteria.some((each) => each.name === name));
  const made = element("div", { className: "metric" },
    element("div", { className: "head" }, title, weight, element("b", { className: "value" })),
    element("p", { className: "outcome reason quiet" }),
    graded && !graded.criteria && reading(graded),
    graded && metric.reads_target && target(result.sample),
    metric.is_pair && orders(marked, graded),
    element("p", { className: "note flipped", hidden: true }, "The winner changes with the order."),
    metric.criteria.map((each) => {
      const path = `${metric.name}.${each.name}`;
      const control = weightControl(each, metric.criteria, path, !each.lower_is_better);
      return criterion(each, graded, control, isPenalty(each, path));
    }),
    fromSample.map(({ name, ask, weight, tag }) => criterion(
      { name, title: ask ?? name, ask: tag, weight }, graded, element("small", {}, `weight ${weight}, from the sample`),
    )),
    metric.has_sample_criteria && !result && !fromSample.length
      && element("p", { className: "quiet" }, "Each sample brings its own criteria."),
    (graded?.evidence?.verdicts ?? []).map(reply),
    (graded?.evidence?.unusable_replies ?? []).map((text) => reply({ model: "the judge, which could not be used", reply: text })),
  );
  made.dataset.name = metric.name;
  return made;
}

/** How a grader with no criteria came to its value. */
function reading({ answer, evidence, reason }) {
  const marks = (evidence?.verdicts ?? []).flatMap((verdict) => Object.values(verdict.marks));
  const rule = evidence?.rule && element("span", { className: "quiet" }, ` by the rule “${evidence.rule}”`);
  return [
    answer !== null && element("p", {}, "Read ", element("code", {}, answer), rule),
    ...marks.filter((mark) => !reason?.includes(mark.reason)).map((mark) => element("p", { className: "reason" }, mark.reason)),
  ];
}

/** A whole number among choices is an index, so its option's text is shown too. */
function target({ target, choices }) {
  const described = (each) => (Number.isInteger(each) && choices?.[each] ? `${each} (${choices[each]})` : String(each));
  return target !== null && element("p", {}, "Target ", element("code", {}, [target].flat().map(described).join(", ")));
}

/** How the output of a pair fared in each order. Equal or empty texts are settled with no judge. */
function orders(marked, graded) {
  return graded?.evidence?.verdicts && marked.map(({ name }) => criterion({ name, title: ORDERS[name] }, graded));
}

function criterion({ name, title, ask, weight, lower_is_better }, graded, control, penalty = weight < 0) {
  const marked = own(graded?.criteria, name);
  const kind = lower_is_better ? "lower is better" : penalty ? "a penalty" : "";
  const row = element("div", { className: "criterion" },
    element("div", { className: "head" },
      element("p", {}, element("b", {}, title), " ", element("small", { className: "kind" }, kind)),
      control,
      element("p", { className: "mark" }, "–")),
    ask && element("p", { className: "ask" }, ask),
    marked && element("p", { className: "reason" }, marked.reason),
  );
  row.dataset.name = name;
  return row;
}

function reply({ model, reply }) {
  return element("details", {}, element("summary", {}, `Reply of ${model}`), element("div", { className: "text" }, reply));
}

/** A slider and a number box for a metric's or a criterion's weight. The slider is scaled to the weights of its `peers`. */
function weightControl(part, peers, label, mayBePenalty) {
  const slider = element("input", { type: "range", id: `slide ${label}`, ariaLabel: `Weight of ${label}` });
  const box = element("input", {
    type: "number", id: `type ${label}`, ariaLabel: `Exact weight of ${label}`, required: true,
    min: mayBePenalty ? -MAX_WEIGHT : 0, max: MAX_WEIGHT, step: "any", value: part.weight,
  });
  const fit = () => {
    const largest = Math.max(...peers.map(({ weight }) => Math.abs(weight))) || 1;
    const reach = Math.min(MAX_WEIGHT, largest < 1 ? 1 : 5 * Math.ceil(largest / 4));
    const [min, max] = isPenalty(part, label) ? [-reach, 0] : [0, reach];
    Object.assign(slider, { min, max, step: reach === 1 ? 0.05 : reach <= 10 ? 0.5 : 1, value: part.weight });
  };
  slider.oninput = () => {
    box.value = slider.value;
    setWeight(part, slider.valueAsNumber);
  };
  box.oninput = () => {
    if (!box.validity.valid) return;
    setWeight(part, box.valueAsNumber);
    fit();
  };
  box.onblur = () => (box.value = part.weight);
  fit();
  return element("fieldset", { className: "weight" }, element("small", { ariaHidden: "true" }, "weight"), slider, box);
}

/** The service leaves an empty list in the part for images if a judge was shown them, and `images` fills it. */
export function showEvidence(given, images) {
  if (!given) return $("evidence").replaceChildren();
  const parts = given.map((part) => (part.images && images.length ? { ...part, pieces: [], images } : part));
  const open = parts.some(({ pieces }) => pieces.length > 1);
  $("evidence").replaceChildren(element("details", { open }, element("summary", {}, "What the graders saw"), drawBody({ parts })));
}

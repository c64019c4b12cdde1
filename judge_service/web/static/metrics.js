// Each metric and criterion, with its weight, and its mark and reason once there is a result.
// Above them is the output, with the spans that the graders read highlighted.

import { choose, isChosen, isPenalty, setWeight } from "./draft.js";
import { $, element, own } from "./ui.js";

const MAX_WEIGHT = 1e6;
const ORDERS = { output_first: "With the output as Reply 1", baseline_first: "With the output as Reply 2" };

const short = (number) => String(Number(number.toPrecision(4)));

/** A value from 0 to 1 on the rubric's scale. */
export const scaled = (value, { scale }) => (value * scale).toFixed(scale >= 100 ? 1 : scale >= 10 ? 2 : 3);

/** Until there is a result, `preview` has the criteria that the sample brings to each metric. */
export function showMetrics(outline, result, preview) {
  const focused = $("metrics").contains(document.activeElement) && document.activeElement.id;
  const cards = outline?.metrics.map((metric) => card(metric, outline, result, own(preview, metric.name)));
  $("metrics").replaceChildren(...(cards ?? []));
  if (focused) $(focused)?.focus();
}

/** What changes as a weight moves. The cards stay, so that a drag goes on. */
export function showOutcomes(outline, outcomes, movable) {
  for (const card of $("metrics").children) {
    const { value, status, reason } = outcomes?.get(card.dataset.name) ?? {};
    const words = { error: "error", skipped: "skipped" };
    card.querySelector(".value").textContent = value === undefined ? (words[status] ?? "–") : scaled(value, outline);
    card.querySelector(".value").classList.toggle("bad", status === "error");
    Object.assign(card.querySelector(".outcome"), { textContent: reason ?? "", hidden: !reason });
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
  if (!graded?.evidence?.verdicts) return null;
  const [lean, otherLean] = marked.map(({ value }) => Math.sign(value - 0.5));
  const rows = marked.map(({ name, value, reason }) => {
    const [words, tone] = [["loses", "bad"], ["ties", "warn"], ["wins", "good"]][Math.sign(value - 0.5) + 1];
    const outcome = element("span", { className: `chip ${tone}`, title: short(value) }, words);
    return element("div", { className: "criterion" },
      element("div", { className: "head" }, element("b", {}, ORDERS[name]), element("p", {}, outcome)),
      element("p", { className: "reason" }, reason));
  });
  const flips = lean * otherLean < 0 && element("p", { className: "note" }, "The winner changes with the order.");
  return [...rows, flips];
}

function criterion({ name, title, ask, weight, lower_is_better }, graded, control, penalty = weight < 0) {
  const marked = own(graded?.criteria, name);
  const kind = lower_is_better ? "lower is better" : penalty ? "penalty" : "";
  const mark = marked ? chip(name, marked, graded.evidence?.verdicts ?? [], Boolean(kind)) : "–";
  return element("div", { className: "criterion" },
    element("div", { className: "head" },
      element("p", {}, element("b", {}, title), " ", element("small", {}, kind)), control, element("p", {}, mark)),
    ask && element("p", { className: "ask" }, ask),
    marked && element("p", { className: "reason" }, marked.reason),
    marked?.values && element("small", {}, `Verdicts: ${marked.values.map((each) => short(each * marked.max)).join(", ")}`),
  );
}

function chip(name, { value, max }, verdicts, inverted) {
  const levels = new Set(verdicts.map((verdict) => own(verdict.marks, name)).filter(Boolean).map(({ level }) => level));
  const merit = inverted ? 1 - value : value;
  const className = `chip ${merit >= 0.75 ? "good" : merit > 0.25 ? "warn" : "bad"}`;
  const points = `${short(value * max)} / ${max}`;
  return element("span", { className, title: points }, (levels.size === 1 && [...levels][0]) || points);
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

export function showEvidence(result) {
  const spans = Object.entries(result?.metrics ?? {})
    .filter(([, metric]) => metric.evidence?.span)
    .map(([name, metric]) => ({ name, start: metric.evidence.span[0], end: metric.evidence.span[1] }));
  if (!spans.length) return $("evidence").replaceChildren();
  const text = element("div", { className: "text", tabIndex: 0, role: "group", ariaLabel: "What was read in the output" });
  text.append(...pieces(result.sample.output, spans));
  $("evidence").replaceChildren(text);
  text.scrollTop = (text.querySelector("mark")?.offsetTop ?? 0) - text.clientHeight / 2;
}

/** Spans count code points, where a string's indices count UTF-16 units. They may overlap. */
function pieces(output, spans) {
  const points = [...output];
  const cuts = [...new Set([0, points.length, ...spans.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  return cuts.slice(1).map((to, index) => {
    const from = cuts[index];
    const piece = points.slice(from, to).join("");
    const names = spans.filter(({ start, end }) => start <= from && to <= end).map(({ name }) => name);
    return names.length ? element("mark", { title: names.join(", ") }, piece) : piece;
  });
}

// Each metric and criterion, with its weight, and its mark and reason once there is a result.

import { choose, isChosen } from "./chosen.js";
import { $, element } from "./dom.js";
import { weightControl } from "./weight.js";

const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);
const short = (number) => String(Number(number.toPrecision(4)));

/** A value from 0 to 1 on the rubric's scale. */
export const scaled = (value, { scale }) => (value * scale).toFixed(scale >= 100 ? 1 : scale >= 10 ? 2 : 3);

export function showMetrics(outline, result) {
  const focused = $("metrics").contains(document.activeElement) && document.activeElement.id;
  const cards = outline?.metrics.map((metric) => card(metric, outline, own(result?.metrics, metric.name)));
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

function card(metric, outline, graded) {
  const tick = (outline.metrics.length > 1 || !isChosen(metric)) && element("input", {
    type: "checkbox", id: `run ${metric.name}`, checked: isChosen(metric), title: "Run this metric",
    onchange: (event) => choose(metric, event.target.checked),
  });
  const title = element("h3", {}, element("label", {}, tick, metric.title), " ", element("small", {}, metric.grader));
  const weight = weightControl(metric, outline.metrics, metric.name, false);
  const fromSample = Object.entries(graded?.criteria ?? {}).filter(([, marked]) => marked.ask);
  const made = element("div", { className: "metric" },
    element("div", { className: "head" }, title, weight, element("b", { className: "value" })),
    element("p", { className: "outcome reason quiet" }),
    graded && !graded.criteria && reading(graded),
    metric.criteria.map((each) => criterion(each, graded, weightControl(
      each, metric.criteria, `${metric.name}.${each.name}`, !each.lower_is_better,
    ))),
    fromSample.map(([name, { ask, weight, tag }]) => criterion(
      { name, title: ask, ask: tag, weight }, graded, element("small", {}, `weight ${weight}, from the sample`),
    )),
    metric.has_sample_criteria && !graded && element("p", { className: "quiet" }, "The sample brings its own criteria."),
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

function criterion({ name, title, ask, weight, lower_is_better }, graded, control) {
  const marked = own(graded?.criteria, name);
  const kind = lower_is_better ? "lower is better" : weight < 0 ? "penalty" : "";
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

// The review so far: agreement and the corrected mean as `calibrate` gives them, and a square for each sample.

import { call } from "./api.js";
import { $, element, plural, showText } from "./ui.js";

let [isLoading, isStale] = [false, false];

/** One request at a time, since a large run takes longer to calibrate than a sample takes to label. */
export async function showFigures() {
  isStale = true;
  if (isLoading) return;
  for (isLoading = true; isStale; ) {
    isStale = false;
    const failed = (error) => ({ figures: [], advice: error.message });
    draw(await call("workbench/review/progress").catch(failed));
  }
  isLoading = false;
}

function draw({ figures, advice, is_enough, left_out, revised }) {
  showText("advice", advice);
  $("advice").classList.toggle("good", Boolean(is_enough));
  $("figures").replaceChildren(...figures.map(table));
  const notes = [
    left_out > 0 && `${plural(left_out, "sample")} left out, as picked by hand or already in this run's rubric.`,
    revised > 0 && `${plural(revised, "label")} changed after the judge's mark was shown.`,
  ];
  showText("left-out", notes.filter(Boolean).join(" "));
}

function table({ metric, n, rows, rule }) {
  const row = ([name, figure, interval]) => element("tr", {},
    element("th", { scope: "row" }, name), element("td", {}, figure), element("td", { className: "quiet" }, interval));
  return element("table", {},
    element("caption", {}, element("b", {}, metric), element("small", {}, ` ${plural(n, "label")}, 95% intervals. ${rule}`)),
    rows.map(row));
}

export function showStrip({ samples, drawn }, current, open) {
  const labelled = samples.slice(0, drawn).filter(({ state }) => state !== "unlabelled").length;
  showText("count", `${labelled} of ${drawn} labelled`);
  const signs = { agrees: "✓", disagrees: "✕" };
  $("strip").replaceChildren(...samples.map(({ index, id, state, picked }) => {
    const title = `id ${id}: ${state}${picked === "hand" ? ", left out" : ""}`;
    const className = picked === "hand" ? "quiet" : state;
    const ariaCurrent = String(index === current);
    // The arrow keys reach them, so Tab need not stop at each.
    const properties = { type: "button", tabIndex: -1, title, ariaLabel: title, className, ariaCurrent };
    return element("button", { ...properties, onclick: () => open(index) }, signs[state]);
  }));
}

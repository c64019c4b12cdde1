// The output, with the spans that were read from it highlighted.

import { $, element } from "./dom.js";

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

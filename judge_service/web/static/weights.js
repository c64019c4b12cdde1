// A result's score under other weights. This mirrors grading.py, and the tests hold the two equal.

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const ungraded = (metric) => ({ status: "unknown", reason: `${metric.title} now has to be graded; score again` });

/** A negative weight is a penalty: it subtracts, stays out of the divisor, and stops at 0 unless `belowZero`. */
function weightedMean(parts, belowZero) {
  const divisor = sum(parts.map(({ weight }) => Math.max(0, weight)));
  if (!divisor) return null;
  const mean = sum(parts.map(({ value, weight }) => value * weight)) / divisor;
  return belowZero ? mean : Math.max(0, mean);
}

/** Why the service would refuse these weights, if it would. */
export function weightsMistake({ metrics }) {
  const earns = ({ weight }) => weight > 0;
  if (!metrics.some((metric) => !metric.optional && earns(metric))) return "give a metric a weight above 0";
  const idle = metrics.find((each) => each.criteria.length && !each.has_sample_criteria && !each.criteria.some(earns));
  return idle && `give a criterion of ${idle.title} a weight above 0`;
}

/** The score and each metric's outcome, as {value} or {status, reason}. `names` are the metrics that count. */
export function recomputeScore(outline, result, names) {
  const outcomes = new Map();
  const outcomeOf = (name) => {
    const metric = outline.metrics.find((each) => each.name === name);
    if (!Object.hasOwn(result.metrics, name)) return ungraded(metric);
    if (!outcomes.has(name)) outcomes.set(name, gated(metric, result.metrics[name], outcomeOf));
    return outcomes.get(name);
  };
  Object.keys(result.metrics).forEach(outcomeOf);
  const chosen = outline.metrics.filter(({ name }) => names.includes(name));
  const weightless = chosen.every(({ weight }) => !weight); // named on their own, they are the score
  const parts = chosen.map(({ name, weight }) => ({ ...outcomeOf(name), weight: weightless ? 1 : weight }));
  const mistake = chosen.length ? weightsMistake(outline) : "tick a metric";
  return { outcomes, score: mistake ? { status: "unknown", reason: mistake } : scoreOf(parts) };
}

function scoreOf(parts) {
  const counted = parts.filter(({ weight }) => weight);
  const lacking = counted.find(({ status }) => status === "error" || status === "unknown");
  const scored = counted.filter(({ status }) => !status);
  return lacking ?? (scored.length ? { value: weightedMean(scored, true) } : counted[0]);
}

/** A moved weight can take the metric that this one requires to 1, or away from it. */
function gated(metric, graded, outcomeOf) {
  const rule = graded.evidence?.rule;
  if (metric.requires && graded.status !== "skipped" && rule !== "otherwise") {
    const required = outcomeOf(metric.requires);
    if (required.status === "unknown") return required;
    if (required.status === "error") return { status: "error", reason: graded.reason ?? required.reason };
    if (required.value !== 1) return { value: 0, reason: `it requires ${metric.requires} to be 1` };
    if (rule === "requires") return ungraded(metric);
  }
  return reweighed(metric, graded);
}

function reweighed(metric, { status, value, reason, criteria, evidence }) {
  if (status !== "scored") return { status, reason };
  if (!criteria || evidence?.rule === "empty") return { value, reason };
  const mean = weightedMean(Object.entries(criteria).map(([name, marked]) => ({
    value: marked.lower_is_better ? 1 - marked.value : marked.value,
    weight: (metric.criteria.find((each) => each.name === name) ?? marked).weight,
  })), metric.below_zero);
  return mean === null ? { status: "unknown", reason: "give a criterion a weight above 0" } : { value: mean, reason };
}

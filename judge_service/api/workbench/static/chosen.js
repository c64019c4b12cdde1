// Which metrics are run: those that are not optional, unless the user says otherwise.

import { lastOutline } from "./draft.js";
import { on, tell } from "./events.js";

const ticked = new Map();

export const isChosen = (metric) => ticked.get(metric.name) ?? !metric.optional;

export const chosenMetrics = () => lastOutline()?.metrics.filter(isChosen) ?? [];

export function choose(metric, wanted) {
  ticked.set(metric.name, wanted);
  tell("chosen");
}

on("opened", () => ticked.clear());

// A slider and a number box for one weight.

import { element } from "./dom.js";
import { setWeight } from "./draft.js";

const MAX_WEIGHT = 1e6;

/** `part` is a metric or a criterion. The slider is scaled to the weights of its `peers`. */
export function weightControl(part, peers, label, mayBePenalty) {
  const slider = element("input", { type: "range", id: `slide ${label}`, ariaLabel: `Weight of ${label}` });
  const box = element("input", {
    type: "number", id: `type ${label}`, ariaLabel: `Exact weight of ${label}`, required: true,
    min: mayBePenalty ? -MAX_WEIGHT : 0, max: MAX_WEIGHT, step: "any", value: part.weight,
  });
  const fit = () => {
    const largest = Math.max(...peers.map(({ weight }) => Math.abs(weight))) || 1;
    const reach = Math.min(MAX_WEIGHT, largest < 1 ? 1 : 5 * Math.ceil(largest / 4));
    const [min, max] = part.weight < 0 ? [-reach, 0] : [0, reach];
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

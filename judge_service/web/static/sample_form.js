// The sample's form, as plain fields or as JSON. Its JSON text, with the images that were dropped, is what is scored.

import { lastOutline, showsImages } from "./draft.js";
import { $, element, emit, on, own, showText } from "./ui.js";

const FIELDS = { input: "Input", choices: "Choices", output: "Output", reasoning: "Reasoning", target: "Target" };
const CHATS = ["input", "output", "output_messages"]; // these may hold messages
const IMAGE_KEYS = ["image_url", "image", "source", "url", "path"]; // in the parts of a message

let json = "{}";
let gap;
const dropped = new Map(); // data URIs, by file name

export const text = () => json;

export async function addImages(files) {
  for (const file of files) dropped.set(file.name.normalize(), await dataUriOf(file));
  if (!files.length) return;
  show();
  emit("chosen");
}

function dataUriOf(file) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onerror: () => reject(reader.error) });
    // The page and the judge both go by an image's bytes, so any image type will do.
    reader.onload = () => resolve(reader.result.replace(/^data:[^;]*/, "data:image/png"));
    reader.readAsDataURL(file);
  });
}

/** As with `--images`, a dropped file stands in for a path or a URL that ends in its name. */
function resolved(source) {
  const name = source.startsWith("data:") ? "" : source.replace(/^(https?:[^?#]*).*/i, "$1").split(/[/\\]/).at(-1);
  return [...dropped].find(([file]) => [file, encodeURI(file)].includes(name.normalize()))?.[1] ?? source;
}

/** The sample, with each image in `images` and in its messages passed through `change`. */
function mapImages(sample, change) {
  const walk = (value, isImage) => {
    if (typeof value === "string") return isImage ? change(value) : value;
    if (Array.isArray(value)) return value.map((item) => walk(item, isImage));
    if (value?.constructor !== Object) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, walk(item, IMAGE_KEYS.includes(key))]));
  };
  return { ...sample, images: walk(sample.images, true), ...Object.fromEntries(CHATS.map((key) => [key, walk(sample[key])])) };
}

function imagesOf(sample) {
  const sources = new Set();
  mapImages(sample, (source) => sources.add(source));
  return [...sources];
}

/** The JSON text to score. */
export function withImages() {
  const sample = dropped.size > 0 && parsedOrNull();
  return sample && imagesOf(sample).length ? JSON.stringify(mapImages(sample, resolved)) : json;
}

/** `why` says why the picked row of a file holds no sample. */
export function setText(value, why) {
  [json, gap] = [value, why];
  if (parsedOrNull()) json = JSON.stringify(parsed()); // as a field writes it, so that an undone edit is none
  show();
}

/** The sample as an object. Numbers stay as written: 1.0 is not the index 1, and long ones keep their digits. */
export function parsed() {
  const exact = (_, value, context) =>
    typeof value === "number" && context && context.source !== String(value) ? JSON.rawJSON(context.source) : value;
  let sample;
  try {
    sample = JSON.parse(json, exact);
  } catch (error) {
    throw new Error(`The sample is not JSON: ${error.message}`);
  }
  if (!json.trimStart().startsWith("{")) throw new Error('A sample is one object, such as {"output": "…"}.');
  return sample;
}

function parsedOrNull() {
  try {
    const sample = parsed();
    showText("sample-error", gap);
    $("images-option").hidden = !(imagesOf(sample).length && showsImages());
    return sample;
  } catch (error) {
    showText("sample-error", error.message);
    return null;
  }
}

function show() {
  const sample = parsedOrNull();
  if (!sample) $("as-json").checked = true;
  $("fields").hidden = $("as-json").checked;
  $("sample-json").hidden = !$("as-json").checked;
  $("sample-json").value = sample ? JSON.stringify(sample, null, 2) : json;
  if (sample) $("fields").replaceChildren(...fields(sample).filter(Boolean));
}

/** The sample's messages as a judge reads them, with their tool calls and results. */
export function showTurns(turns) {
  $("turns").replaceChildren(...turns.map(([role, text]) => (
    element("li", {}, element("small", {}, role), element("div", { className: "text" }, text))
  )));
}

function fields(sample) {
  const needs = new Map(lastOutline()?.needs.map((need) => need.split(/: (.*)/s, 2)));
  const names = Object.keys(FIELDS).filter((name) => name === "output" || needs.has(name) || name in sample);
  const held = Object.keys(sample).flatMap((key) => (key === "metadata" ? Object.keys(sample[key] ?? {}) : key));
  const texts = lastOutline()?.metadata_texts ?? [];
  const others = held.filter((key) => ![...names, ...texts, "images"].includes(key));
  const wanted = [...needs.keys()]
    .filter((name) => name.startsWith("metadata.") && ![...held, ...texts].includes(name.split(".")[1]));
  const images = imagesOf(sample).map(resolved);
  const [inline, named] = [true, false].map((wanted) => images.filter((image) => image.startsWith("data:") === wanted));
  const aside = (words, keys) => keys.length > 0 && element("p", {}, element("small", {}, `${words}: ${keys.join(", ")}`));
  return [
    ...names.map((name) => field(sample, sample, name, needs.get(name))),
    ...texts.map((key) => field(sample, holderOf(sample, key), key, needs.get(`metadata.${key}`))),
    inline.length > 0 && element("p", {}, inline.map((src) => element("img", { src, alt: "An image of the sample" }))),
    aside("Drop the file of each image to add it", named),
    aside("Also in its JSON", others),
    aside("The rubric reads these too; add them in the JSON", wanted),
  ];
}

/** A key of the metadata may also stand at the top of a sample. */
function holderOf(sample, key) {
  return Object.hasOwn(sample, key) && !own(sample.metadata, key) ? sample : (sample.metadata ??= {});
}

/** Only the field that is typed in changes, since a text box rewrites line ends. */
function field(sample, holder, name, meaning) {
  const isList = name === "choices";
  const value = own(holder, name) ?? (isList ? [] : "");
  const isLine = (choice) => typeof choice === "string" && !/[\r\n]/.test(choice);
  const isText = typeof value === "string" && !(name === "output" && sample.output_messages);
  const plain = isList ? Array.isArray(value) && value.every(isLine) : isText;
  const box = element("textarea", { name, readOnly: !plain, spellcheck: false, rows: name === "target" ? 1 : 3 });
  box.value = plain || typeof value === "string" ? [value].flat().join("\n") : JSON.stringify(value);
  box.oninput = () => {
    holder[name] = isList ? box.value.trimEnd().split("\n") : box.value;
    if (!box.value && name !== "output") delete holder[name];
    json = JSON.stringify(sample, (key, each) => (key === "metadata" && JSON.stringify(each) === "{}" ? undefined : each));
    emit("edited");
  };
  const usual = { choices: "one a line", target: "the right answer; for a choice, its letter or its text" };
  const hint = plain ? (own(usual, name) ?? meaning) : "not plain text; edit it in the JSON";
  return element("label", {}, `${own(FIELDS, name) ?? name} `, element("small", {}, hint), box);
}

$("sample-json").oninput = () => {
  json = $("sample-json").value;
  parsedOrNull();
  emit("edited");
};
$("no-images").onchange = () => emit("chosen");
$("view").onchange = show;
on("edited", () => gap && showText("sample-error", (gap = "")));
on("outlined chosen", () => ($("fields").hidden || $("fields").contains(document.activeElement) ? parsedOrNull() : show()));

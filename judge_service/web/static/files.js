// Files that are dropped or chosen. Rubrics go to the editor, images to the samples that name them,
// and the service reads the others, called tables here, as outputs and their dataset.

import { call } from "./api.js";
import { chosenMetrics, lastOutline } from "./draft.js";
import * as library from "./library.js";
import { addImages } from "./sample_form.js";
import { setFile } from "./sample_list.js";
import { $, element, on, plural, showDialog, showingErrors, showText } from "./ui.js";

const MAX_RUBRIC_BYTES = 4e6;
const ROLES = {
  file: { title: "Outputs", fields: ["output", "id", "input", "target", "choices", "reasoning", "images"], prefix: "" },
  dataset: { title: "Dataset", fields: ["id", "input", "target", "choices", "images"], prefix: "dataset." },
};

// The tables by role. Each is {file, mapping}, with what the service says of its columns.
let held = {};
let readWith = ""; // the options and needs of the last reading
let queue = Promise.resolve();

/** Resolves once the files are read with the options as they stand, even those still being typed. */
export async function settled() {
  if (held.file) reread($("reading").contains(document.activeElement));
  for (let awaited; awaited !== queue; ) await (awaited = queue);
}

/** One thing at a time, since what a dropped file is depends on the files before it. */
function enqueue(work) {
  queue = queue.then(() => showingErrors("file-error", work));
}

const isImage = ({ name, type }) => type.startsWith("image/") || /\.(png|jpe?g|webp|gif|bmp|tiff?)$/i.test(name);

async function take(files) {
  const images = files.filter(isImage);
  const others = [];
  for (const file of files.filter((file) => !images.includes(file))) {
    if (await isRubric(file)) await openRubric(file);
    else others.push(file);
  }
  await addImages(images);
  if (others.length > 2) throw new Error("Drop one file of outputs at a time, with its dataset if it has one.");
  if (others.length) await hold(await rolesOf(...(await Promise.all(others.map(tableOf)))));
}

/** A file that cannot be opened is held all the same, so that another encoding can be tried. */
function columnsOf(file, encoding) {
  return call("workbench/columns", { body: formOf({ file, encoding }) })
    .catch(() => ({ paths: [], outputs: "none", question_columns: 0 }));
}

const tableOf = async (file) => ({ file, mapping: {}, ...(await columnsOf(file)) });

/** A table that comes alone replaces the outputs if it is like them, and otherwise joins them. */
async function rolesOf(table, other) {
  if (other) return paired(table, other);
  const { file, dataset } = held;
  if (!file) return { file: table, dataset };
  const hasOutputs = ({ outputs, mapping }) => outputs === "named" || mapping.output;
  const alike = String(table.paths) === String(file.paths) || !table.paths.length || !file.paths.length;
  if (alike) return { file: table };
  if (!dataset && !hasOutputs(file)) return paired(file, table);
  const isDataset = !hasOutputs(table) && table.question_columns >= (dataset?.question_columns ?? 1);
  // Unless the outputs lack something that the rubric needs, this could as well be other outputs.
  const brings = (column) => table.paths.includes(column) && !file.paths.includes(column);
  const isNeeded = !dataset && (file.lacksDataset || neededMetadata().some(brings));
  return isDataset && (isNeeded || !(await isNewOutputs(table, file))) ? { file, dataset: table } : { file: table };
}

async function isNewOutputs(table, outputs) {
  showText("role-note", `Does ${table.file.name} hold other outputs, or the questions and targets for ${outputs.file.name}?`);
  return showDialog($("role-dialog"));
}

/** The files in a dropped entry. Of a folder, only the images are taken. */
async function filesIn(entry, isInFolder = false) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return !isInFolder || isImage(file) ? [file] : [];
  }
  const [reader, found] = [entry.createReader(), []];
  // A folder is read a part at a time, until a part is empty.
  for (let part; (part = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const inner of part) found.push(...(await filesIn(inner, true)));
  }
  if (!found.length && !isInFolder) throw new Error(`The folder ${entry.name} holds no images. Drop other files by themselves.`);
  return found;
}

/** The outputs have the surer column of outputs, or else fewer columns that belong to a question. */
function paired(first, second) {
  const sureness = ({ outputs }) => ["none", "answer", "named"].indexOf(outputs);
  const order = sureness(second) - sureness(first) || first.question_columns - second.question_columns;
  return order > 0 ? { file: second, dataset: first } : { file: first, dataset: second, unsure: !order };
}

async function isRubric(file) {
  if (/\.ya?ml$/i.test(file.name)) return true;
  try {
    const data = /\.json$/i.test(file.name) && JSON.parse(await rubricText(file));
    return typeof data.name === "string" && "metrics" in data && !("output" in data);
  } catch {
    return false;
  }
}

async function rubricText(file) {
  if (file.size > MAX_RUBRIC_BYTES) throw new Error(`${file.name} is too big to be a rubric.`);
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return new TextDecoder({ 0xff: "utf-16le", 0xfe: "utf-16be" }[bytes[0]] ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${file.name} is not UTF-8; save it as UTF-8.`);
  }
}

function openRubric(file) {
  return showingErrors("rubric-error", async () => library.openFile(file.name, await rubricText(file)));
}

/** Show the tables in their roles, and read them. Options belong to the files that they were set for. */
function hold(tables) {
  const kept = Object.keys(ROLES).some((role) => held[role] && Object.values(tables).includes(held[role]));
  if (!kept && (held.file || held.dataset)) $("reading").reset();
  held = tables;
  showRoles();
  showColumns();
  showUnread();
  return read();
}

const heldRoles = () => Object.entries(ROLES).filter(([role]) => held[role]);

function showRoles() {
  $("roles").replaceChildren(...heldRoles().map(([role, { title }]) => {
    const { name } = held[role].file;
    const onclick = () => enqueue(() => hold({ ...held, [role]: null, unsure: false }));
    const close = element("button", { type: "button", ariaLabel: `Close ${name}`, title: "Close", onclick }, "×");
    return element("li", {}, element("b", {}, `${title}: `), name, close);
  }));
  $("close-files").hidden = $("swap-files").hidden = !heldRoles().length;
}

function neededMetadata() {
  const needs = lastOutline()?.needs.map((need) => need.split(/[:.]/, 2)) ?? [];
  return [...new Set(needs.filter(([first]) => first === "metadata").map(([, name]) => name))];
}

/** The rubric's metadata can be mapped too. */
const fieldsOf = (role) => [...ROLES[role].fields, ...neededMetadata().map((name) => `metadata.${name}`)];

function showColumns() {
  $("columns").replaceChildren(...heldRoles().map(([role, { title }]) => {
    const { file, paths, mapping } = held[role];
    const pickers = fieldsOf(role).map((field) => {
      const onchange = (event) => (mapping[field] = event.target.value);
      const options = paths.map((path) => new Option(path, path, false, path === mapping[field]));
      const ariaLabel = `${title}: column for ${field}`;
      return element("label", {}, field, element("select", { ariaLabel, onchange }, new Option("automatic", ""), options));
    });
    return element("fieldset", {}, element("legend", {}, `Columns of ${file.name}`), pickers);
  }));
}

/** The file stays picked while it has no samples, so that another sample is not scored in its place. */
function showUnread(error) {
  const name = held.file?.file.name;
  setFile(name, name ? [{ label: `${name} · not read`, error }] : [], true);
}

/** As on the command line, how a file is read also depends on what the metrics need. */
function options() {
  const map = heldRoles().flatMap(([role, { prefix }]) => fieldsOf(role)
    .filter((field) => held[role].mapping[field])
    .map((field) => `${prefix}${field}=${held[role].mapping[field]}`));
  return {
    ...Object.fromEntries(new FormData($("reading"))),
    map: map.join("\n"),
    has_options: chosenMetrics().some((metric) => metric.reads_options),
    needs_target: chosenMetrics().some((metric) => metric.needs_target),
    transcripts: chosenMetrics().some((metric) => metric.is_transcript),
  };
}

function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) form.append(name, value);
  return form;
}

async function read(pick = false) {
  const { file, dataset, unsure } = held;
  readWith = JSON.stringify(options());
  const names = [file?.file.name, dataset && `the dataset ${dataset.file.name}`].filter(Boolean).join(" with ");
  showText("file-notes", file ? `Reading ${names}…` : dataset && `Now give the outputs for ${names}.`);
  if (!file) return;
  try {
    const body = formOf({ file: file.file, dataset: dataset?.file, ...options() });
    const { rows, notes } = await call("workbench/samples", { body });
    const check = unsure ? ["Either file could hold the outputs; swap them if this is the wrong way round."] : [];
    showText("file-notes", [`${names}: ${plural(rows.length, "sample")}.`, ...check, ...notes].join("\n"));
    setFile(file.file.name, rows, pick);
  } catch (error) {
    showText("file-notes", `${names}: not read.`);
    file.lacksDataset = /Dataset…/.test(error.message);
    showUnread(`${names} could not be read.`);
    $("reading-options").open = true;
    throw error;
  }
}

/** Read the files again if an option or a need has changed. With `pick`, the file's sample is shown. */
function reread(pick = false) {
  queue = queue.then(async () => {
    if (readWith === JSON.stringify(options())) return;
    const { encoding } = options();
    if (encoding !== JSON.parse(readWith || "{}").encoding) {
      for (const [role] of heldRoles()) Object.assign(held[role], await columnsOf(held[role].file, encoding));
      showColumns();
    }
    await showingErrors("file-error", () => read(pick));
  });
}

function choose(use) {
  $("chooser").value = "";
  $("chooser").onchange = () => $("chooser").files.length && use($("chooser").files[0]);
  $("chooser").click();
}

const chooseTable = (role) => choose((file) => enqueue(async () => {
  // A dataset belongs to one file of outputs, so only one that is still waiting is kept.
  const others = role === "dataset" ? { file: held.file } : { dataset: held.file ? null : held.dataset };
  await hold({ ...others, [role]: await tableOf(file) });
}));

$("open-rubric").onclick = () => choose(openRubric);
$("open-file").onclick = () => chooseTable("file");
$("open-dataset").onclick = () => chooseTable("dataset");
$("swap-files").onclick = () => enqueue(() => hold({ file: held.dataset, dataset: held.file }));
$("close-files").onclick = () => enqueue(() => hold({}));
$("reading").onchange = () => reread(true);
$("reading").onsubmit = (event) => event.preventDefault();
on("outlined", () => $("columns").contains(document.activeElement) || showColumns());
on("outlined chosen", () => held.file && reread());

for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type !== "drop") return;
    // The items can be read only during the event.
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    const dropped = items.map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
    const read = ({ entry, file }) => (entry?.isDirectory ? filesIn(entry) : [file]);
    enqueue(async () => take((await Promise.all(dropped.map(read))).flat()));
  });
}

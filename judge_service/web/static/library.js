// Opening and saving rubrics, and their versions.

import { call } from "./api.js";
import * as draft from "./draft.js";
import * as editor from "./editor.js";
import { $, abortPrevious, element, on, showDialog, showingErrors, showText } from "./ui.js";

const GROUPS = { saved: "Saved here", folder: "In JUDGE_RUBRICS", "built-in": "Built in" };
// No rubric can have these names.
export const BLANK = "+";
const FILE = ".";

let origins = new Map();
let opened = { name: BLANK, text: "", versions: [] };
const nextOpening = abortPrevious();

export const isUnsaved = () => editor.text() !== opened.text;
export const has = (name) => origins.has(name);
const pathOf = (name) => `rubrics/${encodeURIComponent(name)}`;
const mayReplace = () => !isUnsaved() || confirm("The rubric has changes that are not saved. Discard them?");

export async function list() {
  const { rubrics } = await call("rubrics");
  origins = new Map(rubrics.map(({ name, origin }) => [name, origin]));
  show();
}

export async function open(name, version) {
  const signal = nextOpening();
  const before = editor.text();
  const versions = await versionsOf(name, signal);
  version ??= versions.at(-1);
  const path = name === BLANK ? "workbench/blank" : `${pathOf(name)}?format=yaml${version ? `&version=${version}` : ""}`;
  const text = await call(path, { signal });
  if (before === editor.text() || mayReplace()) await load({ name, version, versions, latest: versions.at(-1) }, text);
}

export async function openFile(label, text) {
  nextOpening();
  if (mayReplace()) await load({ name: FILE, label, versions: [] }, text);
}

export function save() {
  return showingErrors("rubric-error", async () => {
    const { name: own } = await draft.check();
    await list();
    const name = own === opened.name && origins.get(own) === "saved" ? own : await askForName(own);
    if (!name) return;
    await draft.check();
    const [before, text] = [editor.text(), draft.renamed(name)];
    const version = await put(name, text);
    if (editor.text() === before && text !== before) editor.edit(text, "rename");
    origins.set(name, "saved");
    opened = { name, version, latest: version, text, versions: await versionsOf(name) };
    await draft.recheck(); // A new name redraws the weights, so they are ready before the page says "Saved".
    show();
  });
}

/** Resolves to the new version. If `latest`, the one that was opened, is not the newest, the user is asked. */
async function put(name, body, latest = name === opened.name && opened.version) {
  try {
    return (await call(pathOf(name), { method: "PUT", body, headers: latest && { "If-Match": `"${latest}"` } })).version;
  } catch (error) {
    if (error.details?.status !== 412) throw error;
  }
  await list();
  opened.versions = await versionsOf(name);
  show();
  const newer = opened.versions.at(-1);
  if (newer === undefined) return put(name, body, null); // The rubric was deleted meanwhile, so it starts anew.
  const since = newer === opened.latest ? `is newer than version ${latest}, which you opened` : "was saved since you opened it";
  const conflict = `Version ${newer} of “${name}” ${since}. Your text lacks its changes.`;
  showText("conflict-note", conflict);
  if (await showDialog($("conflict-dialog"))) return put(name, body, newer);
  throw new Error(`Not saved. ${conflict} Open it in another tab to bring them together.`);
}

async function versionsOf(name, signal) {
  return origins.get(name) === "saved" ? (await call(`${pathOf(name)}/versions`, { signal })).versions : [];
}

function load(source, text) {
  const checked = draft.open(text);
  opened = { ...source, text: editor.text() }; // the editor has its own line ends
  show();
  return checked;
}

async function askForName(own) {
  const isReadOnly = (name) => has(name) && origins.get(name) !== "saved";
  const readOnly = (name) => `“${name}” cannot be overwritten, so your copy needs a name of its own.`;
  const box = $("name");
  box.value = isReadOnly(own) || (opened.name === BLANK && own === "blank") ? freeName(own) : own;
  box.oninput = () => {
    const name = box.value;
    box.setCustomValidity(isReadOnly(name) ? readOnly(name) : "");
    const taken = has(name) && `“${name}” exists. This will be its next version, and the earlier ones are kept.`;
    showText("name-note", box.validity.customError ? readOnly(name) : taken || (isReadOnly(own) && readOnly(own)));
  };
  box.oninput();
  const answer = showDialog($("name-dialog"));
  box.select();
  return (await answer) ? box.value : null;
}

function freeName(own) {
  const stem = `my-${own === "blank" ? "rubric" : own}`;
  let name = stem;
  for (let number = 2; has(name); number++) name = `${stem}-${number}`;
  return name;
}

function show() {
  const groups = Object.entries(GROUPS).map(([origin, label]) => {
    const names = [...origins.keys()].filter((name) => origins.get(name) === origin);
    return names.length > 0 && element("optgroup", { label }, names.map((name) => new Option(name, name)));
  });
  const file = opened.name === FILE && new Option(opened.label, FILE);
  $("rubrics").replaceChildren(...[file, new Option("New rubric", BLANK), ...groups].filter(Boolean));
  $("rubrics").value = opened.name;
  $("versions").replaceChildren(...opened.versions.map((each) => new Option(`v${each}`, each)).reverse());
  $("versions").value = opened.version;
  $("versions").hidden = !opened.versions.length;
  const link = has(opened.name) ? new URLSearchParams({ rubric: opened.name }) : "";
  if (opened.text) history.replaceState(null, "", `#${link}`);
  showSaved();
}

function showSaved() {
  const kept = opened.version ? `Saved as version ${opened.version}` : GROUPS[origins.get(opened.name)];
  showText("saved", isUnsaved() ? "● Unsaved changes" : kept);
}

async function pick(name, version) {
  if (name !== FILE && mayReplace()) await showingErrors("rubric-error", () => open(name, version));
  show();
}

$("rubrics").onchange = () => pick($("rubrics").value);
$("versions").onchange = () => pick(opened.name, Number($("versions").value));
$("save").onclick = save;
on("typed moved", showSaved);

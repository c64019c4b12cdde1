// Starting the page, and the keys that work anywhere on it.

import { call } from "./api.js";
import * as draft from "./draft.js";
import * as editor from "./editor.js";
import * as library from "./library.js";
import { score } from "./result.js";
import { hasOwn } from "./sample_list.js";
import { $, element, on, showingErrors, showText } from "./ui.js";

const SHORTCUTS = { enter: score, s: library.save };

/** Opens a rubric whose first example can be scored at once, with the judge or without one. */
async function start() {
  await showingErrors("start-error", async () => {
    const { default: judge } = await call("judges");
    showText("judge", judge ? `Judge: ${judge}` : "No judge is set (JUDGE_MODEL)");
    await library.list();
    const linked = new URLSearchParams(location.hash.slice(1)).get("rubric");
    if (editor.text()) await draft.recheck();
    else await library.open(library.has(linked) ? linked : judge ? library.BLANK : "mcq");
  });
  if (!$("start-error").hidden) $("start-error").append(element("button", { onclick: start }, "Try again"));
}

document.addEventListener("keydown", (event) => {
  const action = (event.ctrlKey || event.metaKey) && !event.shiftKey && SHORTCUTS[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  if (!event.repeat && !document.querySelector("dialog[open]")) action();
});

addEventListener("beforeunload", (event) => {
  if (library.isUnsaved() || hasOwn()) event.preventDefault();
});

on("keyed", () => $("start-error").hidden || start());

start();

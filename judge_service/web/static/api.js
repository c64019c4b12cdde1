// Calling the service, with its key.

import { $, element, emit, showDialog, showText } from "./ui.js";

const KEY = "judge-service-key";
let asking = null;

// Every page may need this dialog.
document.body.append(element("dialog", { id: "key-dialog", ariaLabel: "This service needs a key" },
  element("form", { method: "dialog" },
    element("h2", {}, "This service needs a key"),
    element("label", {}, "Key ", element("small", {}, "one of JUDGE_SERVICE_KEYS; only this tab keeps it"), element("input", {
      id: "key", type: "password", required: true, pattern: "[ -~]+", title: "A key is printable ASCII.", autocomplete: "off",
    })),
    element("p", { id: "key-note", className: "note error", role: "alert", hidden: true }),
    element("p", { className: "buttons" },
      element("button", { className: "primary", value: "ok" }, "Use this key"),
      element("button", { formNoValidate: true }, "Cancel")))));

/** `details` is the service's problem details, where it answered with them. */
export class Problem extends Error {
  constructor(message, details = {}) {
    super(message);
    this.details = details;
  }
}

/** The answer as JSON, or as text if it is YAML. A body is JSON text, YAML text or a form. */
export async function call(path, { method, body, signal, headers: given } = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const headers = { ...given, ...(key && { Authorization: `Bearer ${key}` }) };
    if (typeof body === "string") headers["Content-Type"] = `application/${method === "PUT" ? "yaml" : "json"}`;
    const answer = await send(`v1/${path}`, { method: method ?? (body ? "POST" : "GET"), headers, body, signal });
    if (answer.ok) return answer.content;
    if (answer.status !== 401) {
      throw new Problem(answer.content?.detail ?? `The service answered with status ${answer.status}.`, answer.content);
    }
    if (key === sessionStorage.getItem(KEY)) await (asking ??= askForKey(key).finally(() => (asking = null)));
  }
}

async function send(url, request) {
  try {
    const response = await fetch(url, request);
    const isJson = response.headers.get("Content-Type")?.includes("json");
    return { ok: response.ok, status: response.status, content: await (isJson ? response.json() : response.text()) };
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Problem("The service does not answer. See that it is running, and try again; nothing on this page is lost.");
  }
}

async function askForKey(refused) {
  showText("key-note", refused && "That key was refused.");
  $("key").value = "";
  if (!(await showDialog($("key-dialog")))) throw new Problem("The service needs a key.");
  sessionStorage.setItem(KEY, $("key").value.trim());
  emit("keyed");
}

// Helpers for every module: elements, errors, dialogs and events. Text only ever goes in as text nodes.

export const $ = (id) => document.getElementById(id);

/** A new element. Children that are null, false or empty are left out. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** Show the text in this element, or hide the element if there is none. */
export function showText(id, text) {
  // A screen reader would repeat a text that is set again.
  if ($(id).textContent !== (text || "")) $(id).textContent = text || "";
  $(id).hidden = !text;
}

/** Run the work, and show its failure in this element. Work that was aborted has not failed. */
export async function showingErrors(id, work) {
  showText(id, "");
  try {
    await work();
  } catch (error) {
    if (error.name === "AbortError") return;
    showText(id, error.message);
    $(id).scrollIntoView({ block: "nearest" });
  }
}

/** Show a dialog, and resolve to whether it was accepted. */
export function showDialog(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "ok"), { once: true });
  });
}

/** A function that gives a new abort signal, and aborts the one before, so that a late answer cannot win. */
export function abortPrevious() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/** The object's own value for this key. Users name the keys, and "constructor" is a fair name. */
export const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);

export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// The events by which the page's modules learn of changes:
//   typed     the rubric's text changed        outlined  it was checked, and has a new outline
//   opened    another rubric was opened        moved     a weight was moved
//   picked    another sample was picked        edited    the sample changed
//   chosen    the metrics to run, or the images, changed
//   replaced  the picked sample was read again  keyed     a service key was given

const bus = new EventTarget();

export const emit = (name) => bus.dispatchEvent(new Event(name));

export function on(names, listener) {
  for (const name of names.split(" ")) bus.addEventListener(name, () => listener());
}

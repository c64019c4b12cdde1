// Building the page. Text only ever goes in as text nodes.

export const $ = (id) => document.getElementById(id);

/** A new element. Children that are null, false or empty are left out. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter(Boolean));
  return made;
}

/** Show the text in this element, or hide the element if there is none. */
export function say(id, text) {
  // A screen reader would repeat a text that is set again.
  if ($(id).textContent !== (text || "")) $(id).textContent = text || "";
  $(id).hidden = !text;
}

/** Run the work, and show its failure in this element. */
export async function reporting(id, work) {
  say(id, "");
  try {
    await work();
  } catch (error) {
    if (error.name === "AbortError") return;
    say(id, error.message);
    $(id).scrollIntoView({ block: "nearest" });
  }
}

/** Show a dialog, and resolve to whether it was accepted. */
export function accepted(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "ok"), { once: true });
  });
}

/** A function that gives a new abort signal, and aborts the one before, so that a late answer cannot win. */
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// How the page's parts tell each other of changes:
//   typed     the rubric's text changed        outlined  it was checked, and has a new outline
//   opened    another rubric was opened        moved     a weight was moved
//   picked    another sample was picked        edited    the sample changed
//   chosen    the metrics to run, or the use of images, changed

const bus = new EventTarget();

export const tell = (name) => bus.dispatchEvent(new Event(name));

export function on(names, listener) {
  for (const name of names.split(" ")) bus.addEventListener(name, () => listener());
}

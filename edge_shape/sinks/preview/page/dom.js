// Small helpers for the document. Text from the device only ever goes in as text.

export const byId = id => document.getElementById(id);

export const fromTemplate = id => byId(id).content.firstElementChild.cloneNode(true);

/** Leaves equal text alone, so that a selection survives the next frame. */
export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

/** Sets text in which what stands between backticks is code. */
export function setProse(element, text) {
  if (element.dataset.prose === text) return;
  element.dataset.prose = text;
  const asCode = part => Object.assign(document.createElement("code"), { textContent: part });
  element.replaceChildren(...text.split("`").map((part, at) => (at % 2 ? asCode(part) : part)));
}

/** Gives `list` one child from a template for each item, and calls `fill(child, item)` on each. */
export function fillList(list, template, items, fill) {
  while (list.children.length > items.length) list.lastElementChild.remove();
  while (list.children.length < items.length) list.append(fromTemplate(template));
  items.forEach((item, index) => fill(list.children[index], item));
}

// Making elements. Text from the model only ever becomes a text node or an attribute's value.

export const find = (selector) => document.querySelector(selector);

const present = (children) => children.filter((child) => child || child === 0);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...present(children));
  return made;
}

export function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...present(children));
  return made;
}

export const fill = (parent, ...children) => parent.replaceChildren(...present(children));
export const span = (className, ...children) => element("span", { className }, ...children);
export const button = (className, onclick, ...children) =>
  element("button", { type: "button", className, onclick }, ...children);
export const link = (text, onclick) => button("link", onclick, text);

// A name that wraps at its slashes and dots where it can.
export const name = (text) =>
  span("name", ...(text.length > 2000 ? [text] : text.split(/(?<=[/.])/)).flatMap((part) => [part, element("wbr")]));

export function jumpTo(target) {
  target.scrollIntoView({ block: "start" });
  target.focus({ preventScroll: true });
}

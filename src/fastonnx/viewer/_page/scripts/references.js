// Links to nodes, values and blocks, and lists that show a part at a time.

import { button, element, link, name } from "./dom.js";
import { exact } from "./format.js";
import { inspect } from "./navigation.js";

export const referenceTo = (thing, text = thing.name) => button("link", () => inspect(thing), name(text));

export function findingLine({ tone, text, nodes }) {
  const more = nodes.length > 0 && link("Show the node", () => inspect(nodes[0]));
  return element("p", { className: `notice ${tone}` }, `${text} `, more);
}

// Focus moves to the first of what "more" adds.
export function listOf(items, line, step = 12) {
  const list = element("ul");
  const more = link("", () => {
    const first = extend();
    (first.querySelector("button") ?? Object.assign(first, { tabIndex: -1 })).focus();
  });
  const extend = () => {
    const count = list.children.length;
    const added = items.slice(count, count + (count ? 10 * step : step)).map((item) => element("li", {}, line(item)));
    list.append(...added);
    const left = items.length - list.children.length;
    Object.assign(more, { hidden: !left, textContent: `and ${exact(left)} more` });
    return added[0];
  };
  extend();
  return element("div", {}, list, more);
}

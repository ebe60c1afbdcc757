// The search box. It finds modules, nodes, values and weights.

import { BLOCKS } from "./blocks.js";
import { clamp, matcher } from "./collections.js";
import { element, fill, find, name, span } from "./dom.js";
import { counted, exact } from "./format.js";
import { focusGraph } from "./graph.js";
import { NODES, VALUES } from "./model.js";
import { reveal } from "./navigation.js";

const MOST_SHOWN = 50;
const [input, results, status] = ["#search", "#results", "#found"].map(find);
let index = null;
let found = [];
let active = 0;

// In the order in which they are offered.
function everything() {
  const kindOf = (value) =>
    value.isInput ? "input" : value.outputName ? "output" : value.role === "weight" ? "weight" : "value";
  const entry = (thing, kind, text) => ({ thing, kind, text, words: `${kind} ${text}` });
  const modules = BLOCKS.filter((block) => block.parent && block.kind === "module" && block.size > 1);
  const values = VALUES.map((value) => entry(value, kindOf(value), value.outputName ?? value.name));
  const nodes = (isAuxiliary) =>
    NODES.filter((node) => node.isAuxiliary === isAuxiliary).map((node) => entry(node, node.kind.operator, node.name));
  return [
    ...values.filter(({ kind }) => kind === "input" || kind === "output"),
    ...modules.map((block) => entry(block, "module", block.path)),
    ...nodes(false),
    ...values.filter(({ kind }) => kind === "weight" || kind === "value"),
    ...nodes(true),
  ];
}

function look() {
  const query = input.value.trim();
  if (!query) return close();
  index ??= everything();
  const matches = matcher(query);
  const all = index.filter(({ words }) => matches(words));
  const isExact = ({ text }) => text === query;
  found = [...all.filter(isExact), ...all.filter((each) => !isExact(each))].slice(0, MOST_SHOWN);
  const option = (match, place) =>
    element(
      "li",
      { role: "option", id: `result-${place}`, onclick: () => pick(match) },
      span("slot", match.kind),
      name(match.text),
    );
  fill(results, ...found.map(option));
  const first = all.length > found.length ? `The first ${exact(found.length)} of ` : "";
  status.textContent = all.length ? first + counted(all.length, "result") : "Nothing has such a name or operator.";
  results.parentElement.hidden = false;
  input.ariaExpanded = "true";
  highlight(0);
}

function highlight(place) {
  active = clamp(place, 0, found.length - 1);
  for (const option of results.children) option.ariaSelected = String(option === results.children[active]);
  results.children[active]?.scrollIntoView({ block: "nearest" });
  input.setAttribute("aria-activedescendant", found.length ? `result-${active}` : "");
}

function close() {
  results.parentElement.hidden = true;
  input.ariaExpanded = "false";
}

function pick({ thing }) {
  close();
  reveal(thing);
  find("#graph").scrollIntoView({ block: "nearest" });
  focusGraph();
}

export function startSearch() {
  Object.assign(input, { oninput: look, onfocus: look, onblur: close });
  results.parentElement.onmousedown = (event) => event.preventDefault(); // The box would close before the click.
  input.onkeydown = (event) => {
    if (event.key === "Escape") close();
    else if (event.key === "Enter" && found.length && input.ariaExpanded === "true") pick(found[active]);
    else if (event.key === "ArrowDown" || event.key === "ArrowUp")
      highlight(active + (event.key === "ArrowUp" ? -1 : 1));
    else return;
    event.preventDefault();
  };
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    input.focus();
    input.select();
  });
}

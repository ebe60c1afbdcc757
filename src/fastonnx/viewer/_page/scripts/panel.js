// The panel for the chosen node, value or block. With none chosen, it is about the model.

import { isBlock } from "./blocks.js";
import { DATA } from "./data.js";
import { button, element, fill, find, name, span } from "./dom.js";
import { figure } from "./figures.js";
import { filterNodes } from "./filters.js";
import { DIFFERENCES, DIFFERENCES_AT, ERRORS, PROBLEMS_AT, sizeFault } from "./findings.js";
import { asBytes, asCount, asError, asExact, asValue, counted, exact, percent, typeText } from "./format.js";
import { focusGraph } from "./graph.js";
import { costOf, INPUTS, NODES, OUTPUTS, totalOf, whyUncosted } from "./model.js";
import { chosen, dismiss, enterBlock, inspect, isNode, reveal } from "./navigation.js";
import { findingLine, listOf, referenceTo } from "./references.js";
import { watch } from "./state.js";

const panel = find("#panel");

const MEASURES = [
  ["Parameters", "parameters", asCount],
  ["Weights", "weightBytes", asBytes],
  ["MACs", "macs", asCount],
  ["FLOPs", "flops", asCount],
  ["Read", "bytesRead", asBytes],
  ["Written", "bytesWritten", asBytes],
];

const part = (title, ...content) => [element("h3", {}, title), ...content];
const listed = (title, items, line, step) => (items.length ? part(title, listOf(items, line, step)) : []);
const action = (text, onclick) => button("action", onclick, text);

function facts(pairs) {
  const rows = pairs.flatMap(([term, ...detail]) => [element("dt", {}, term), element("dd", {}, ...detail)]);
  return element("dl", {}, ...rows);
}

function costs(nodes, others = []) {
  const pairs = MEASURES.flatMap(([title, measure, format]) => {
    const amount = totalOf(nodes, measure);
    if (!amount.value && !amount.partial) return [];
    const share = amount.value > 0n && ` · ${percent(amount.value, totalOf(NODES, measure).value)}%`;
    return [[title, format(amount), share && span("quiet aside", `${asExact(amount)}${share}`)]];
  });
  return pairs.length + others.length ? part("Cost", facts([...pairs, ...others])) : [];
}

function findings(nodes, lineOf) {
  const fault = sizeFault();
  const at = (found) => (found.size ? nodes.flatMap((node) => found.get(node) ?? []) : []);
  const faults = fault && nodes.includes(fault.nodes[0]) ? [fault] : [];
  const all = [...new Set([...faults, ...at(DIFFERENCES_AT), ...at(PROBLEMS_AT)])];
  return all.length ? [listOf(all, lineOf, 4)] : [];
}

function typeLines({ type }) {
  const sized = typeText(type);
  const lines = [type.text + (type.contents ? ` = ${type.contents}` : ""), sized !== type.text && type.dims && sized];
  return lines.map((line, index) => line && element("div", { className: index ? "name quiet" : "name" }, line));
}

function rangeLine({ stats }) {
  if (!stats) return null;
  const [low, high, mean] = stats.range.map(asValue);
  const range = low && `${low} to ${high}, mean ${mean}, ${(100 * stats.zeros).toFixed(1)}% zeros `;
  return element("div", { className: "quiet" }, range, stats.remarks && span("warning", stats.remarks));
}

function valueEntry(value, slot, ...more) {
  const heading = element("div", {}, slot && span("slot", slot), referenceTo(value));
  return element("div", {}, heading, ...typeLines(value), rangeLine(value), ...more);
}

const nodeEntry = (node) => element("div", {}, span("slot", node.kind.operator), referenceTo(node));

function neighbours(word, nodes) {
  const links = nodes.slice(0, 4).map((node) => button("chip", () => inspect(node), node.kind.operator));
  const rest = nodes.length > links.length && `and ${exact(nodes.length - links.length)} more`;
  return links.length > 0 && element("div", { className: "neighbours quiet" }, word, ...links, rest);
}

function aboutNode(node) {
  const slots = (values, names) => values.flatMap((value, at) => (value ? [[value, names[at] ?? names.at(-1)]] : []));
  const source = (value) => neighbours("from", value.producer ? [value.producer] : []);
  const attribute = ([key, text, isGiven]) => [key, span("name", text), !isGiven && span("quiet", " default")];
  const runs = costOf(node, "runs");
  return [
    ...heading(node.kind.operator, name(node.name)),
    actions(node, node.block.parent && action(`In ${node.block.name}`, () => inspect(node.block))),
    ...findings([node], (finding) => findingLine({ ...finding, nodes: [] })),
    ...(node.kind.attributes.length ? part("Attributes", facts(node.kind.attributes.map(attribute))) : []),
    ...listed("Inputs", slots(node.reads, node.kind.inputs), ([value, slot]) => valueEntry(value, slot, source(value))),
    ...listed("Outputs", slots(node.writes, node.kind.outputs), ([value, slot]) =>
      valueEntry(value, slot, neighbours("to", value.readers)),
    ),
    ...costs([node], runs.value === 1n ? [] : [["Runs", asExact(runs)]]),
    whyUncosted(node) && findingLine({ tone: "warning", text: `Not costed: ${whyUncosted(node)}.`, nodes: [] }),
    ...(ERRORS.has(node) ? part("Drift", facts([["Relative error", asError(ERRORS.get(node))]])) : []),
  ];
}

function aboutValue(value) {
  const role = value.isInput ? "Input" : value.outputName ? "Output" : value.role === "weight" ? "Weight" : "Value";
  const size = figure(value.size);
  return [
    ...heading(role, name(value.name)),
    actions(value),
    ...part("Type", ...typeLines(value), facts([["Size", asBytes(size), span("quiet aside", asExact(size))]])),
    ...(value.stats ? part("Values", rangeLine(value)) : []),
    ...listed("Comes in as", value.fedBy ? [value.fedBy] : [], (source) => valueEntry(source)),
    ...listed("Made by", value.producer ? [value.producer] : [], nodeEntry),
    ...listed("Read by", value.readers, nodeEntry),
  ];
}

const KINDS = { module: "Module", subgraph: "Subgraph", group: "Group, found by structure", repeat: "Repeat" };

function aboutBlock(block) {
  const { nodes } = block;
  const members = block.isMember ? block.parent.blocks : [];
  const step = (text, by) => {
    const other = members[members.indexOf(block) + by];
    return other && action(text, () => inspect(other));
  };
  const operators = [...Map.groupBy(nodes, (node) => node.kind.operator)].sort(([, a], [, b]) => b.length - a.length);
  const enter = () => {
    enterBlock(block);
    showGraph();
  };
  return [
    ...heading(
      KINDS[block.kind] + (block.kind === "repeat" ? ` × ${exact(block.blocks.length)}` : ""),
      name(block.path),
    ),
    actions(
      block,
      action("Open as its own view", enter),
      action(`List ${counted(nodes.length, "node")}`, () => filterNodes("block", block.id)),
      step("‹ Previous", -1),
      step("Next ›", 1),
    ),
    ...findings(nodes, findingLine),
    ...costs(nodes),
    ...listed(
      block.kind === "repeat" ? "Members" : "Inside",
      block.blocks.filter((inner) => inner.size),
      (inner) => referenceTo(inner),
    ),
    ...part("Operators", facts(operators.slice(0, 24).map(([operator, alike]) => [operator, exact(alike.length)]))),
  ];
}

function aboutModel() {
  const differences = DATA.overlay ? part(DATA.overlay.heading, listOf(DIFFERENCES, findingLine, 8)) : [];
  return [
    element("h2", {}, "The model"),
    element("p", { className: "quiet" }, "Click a module to open it, and a node or a line to read about it here."),
    ...(DIFFERENCES.length ? differences : []),
    ...listed("Inputs", INPUTS, (value) => valueEntry(value), 5),
    ...listed("Outputs", OUTPUTS, (value) => valueEntry(value), 5),
  ];
}

function heading(title, subtitle) {
  const close = Object.assign(button("close", dismiss, "✕"), { ariaLabel: "Close the panel" });
  return [close, element("h2", {}, title), element("p", {}, subtitle)];
}

function showGraph() {
  find("#graph").scrollIntoView({ block: "nearest" });
  focusGraph();
}

function actions(thing, ...others) {
  const show = () => {
    reveal(thing);
    showGraph();
  };
  return element("div", { className: "actions" }, action("Show in graph", show), ...others);
}

function drawPanel(changed) {
  const thing = chosen();
  const hadFocus = panel.contains(document.activeElement);
  document.body.classList.toggle("has-choice", Boolean(thing));
  fill(
    panel,
    ...(thing ? (isBlock(thing) ? aboutBlock : isNode(thing) ? aboutNode : aboutValue)(thing) : aboutModel()),
  );
  if (changed?.has("chosen")) panel.scrollTop = 0;
  if (hadFocus) panel.focus({ preventScroll: true });
}

export function startPanel() {
  panel.onkeydown = (event) => {
    if (event.key === "Escape") dismiss();
  };
  watch(["chosen", "size"], drawPanel);
  drawPanel();
}

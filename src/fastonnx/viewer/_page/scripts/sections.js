// The tables of operators, fusion regions, the quantisation plan and weights, and the list of findings.

import { matcher } from "./collections.js";
import { DATA } from "./data.js";
import { element, fill, find, link, name, span } from "./dom.js";
import { figure, known, sum } from "./figures.js";
import { filterNodes, OPERATORS, PATTERNS, REASONS } from "./filters.js";
import { DIFFERENCES, PROBLEMS } from "./findings.js";
import { asBytes, asCount, asValue, counted, exact, percent } from "./format.js";
import { INPUTS, NODES, OUTPUTS, totalOf, VALUES } from "./model.js";
import { findingLine, listOf, referenceTo } from "./references.js";
import { watch } from "./state.js";
import { amountColumn, numberColumn, Table, textColumn } from "./table.js";

const filterColumn = (title, kind) =>
  textColumn(
    title,
    (group) => group.label,
    (group) => link(group.label, () => filterNodes(kind, group.id)),
  );
const countColumn = numberColumn("Nodes", (group) => group.nodes.length, exact);

function operators() {
  const cost = (title, measure, format) => amountColumn(title, (group) => totalOf(group.nodes, measure), format, true);
  const costs = [
    cost("Weights", "weightBytes", asBytes),
    cost("MACs", "macs", asCount),
    cost("FLOPs", "flops", asCount),
    cost("Traffic", "traffic", asBytes),
  ];
  const table = new Table(find("#operators"), [filterColumn("Operator", "operator"), countColumn, ...costs], {
    sortBy: costs[2],
  });
  table.show(OPERATORS);
  watch(["size"], () => table.refresh());
}

function fusion() {
  const savedBy = (pattern) => sum(pattern.savings.map(figure));
  const saves = amountColumn("Saves", savedBy, asBytes, true);
  const columns = [
    filterColumn("Nodes that can be one kernel", "pattern"),
    textColumn("Kind", (pattern) => pattern.kind),
    numberColumn("Times", (pattern) => pattern.savings.length, exact),
    saves,
  ];
  const table = new Table(find("#fusion"), columns, { sortBy: saves, pageSize: 8 });
  const draw = () => {
    table.show(PATTERNS, table.page);
    const [saved, traffic] = [sum(PATTERNS.map(savedBy)), totalOf(NODES, "traffic")];
    const share = traffic.partial ? "" : `, ${percent(saved.value, traffic.value)}% of the traffic`;
    find("#fusion h2 span").textContent = PATTERNS.length ? `would save ${asBytes(saved)}${share}` : "none";
  };
  draw();
  watch(["size"], draw);
}

function plan() {
  const verdict = (group) => span(group.quantize ? "badge good" : "badge", group.quantize ? "quantise" : "leave");
  const bytes = amountColumn("Weights", (group) => figure(group.bytes), asBytes, true);
  const columns = [
    filterColumn("Reason", "reason"),
    textColumn("Plan", (group) => group.quantize, verdict),
    countColumn,
    bytes,
  ];
  new Table(find("#plan"), columns, { sortBy: bytes }).show(REASONS);
  const saved = figure(DATA.plan.saved);
  const share = percent(saved.value, figure(DATA.totals.weight_bytes).value);
  find("#plan h2 span").textContent = saved.value
    ? `8 bits would save ${asBytes(saved)}, ${share}% of the weights`
    : "nothing to quantise";
}

function weights() {
  const reference = (stats) => (stats.values.length ? referenceTo(VALUES[stats.values[0]]) : name(stats.name));
  const table = new Table(find("#weights"), [
    textColumn("Name", (stats) => stats.name, reference),
    textColumn(
      "Type",
      (stats) => stats.type,
      (stats) => span("name", stats.type),
    ),
    amountColumn("Size", (stats) => known(stats.bytes), asBytes),
    ...["Minimum", "Maximum", "Mean"].map((title, at) => numberColumn(title, (stats) => stats.range[at], asValue)),
    numberColumn(
      "Zeros",
      (stats) => stats.zeros,
      (share) => (share === null ? "" : `${(100 * share).toFixed(1)}%`),
    ),
    textColumn(
      "Remarks",
      (stats) => stats.remarks || "\uffff",
      (stats) => span("warning", stats.remarks),
    ),
  ]);
  const search = find("#weights input");
  search.oninput = () => {
    const matches = matcher(search.value);
    table.show(DATA.weights.filter((stats) => matches(`${stats.name} ${stats.type} ${stats.remarks}`)));
    find("#weights .toolbar output").textContent = counted(table.items.length, "tensor");
  };
  search.oninput();
}

function findings() {
  const clean = { tone: "good", text: "The checker, with shape inference, finds nothing wrong.", nodes: [] };
  fill(find("#problems"), listOf(PROBLEMS.length ? PROBLEMS : [clean], findingLine));
  const ends = [...INPUTS.map((value) => ["input", value]), ...OUTPUTS.map((value) => ["output", value])];
  const line = ([side, value]) =>
    element("div", {}, span("slot", side), referenceTo(value), " ", span("name quiet", value.type.text));
  fill(find("#interface"), listOf(ends, line, 8));
  find("#differences")?.append(listOf(DIFFERENCES, findingLine));
}

export function startSections() {
  for (const start of [operators, fusion, plan, findings, ...(DATA.weights ? [weights] : [])]) start();
}

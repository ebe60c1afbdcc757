// The table of all nodes.

import { matcher } from "./collections.js";
import { button, fill, find, link, span } from "./dom.js";
import { currentFilter } from "./filters.js";
import { asBytes, asCount, counted, exact, typeText } from "./format.js";
import { liveAt } from "./liveness.js";
import { costOf, NODES, whyUncosted } from "./model.js";
import { referenceTo } from "./references.js";
import { set, watch } from "./state.js";
import { amountColumn, Table, textColumn } from "./table.js";

const search = find("#nodes input");
const outputText = (node) => node.writes.flatMap((value) => (value ? typeText(value.type) : [])).join(", ");
const cost = (title, measure, format) => amountColumn(title, (node) => costOf(node, measure), format);

function operatorCell(node) {
  const why = whyUncosted(node);
  return span("", node.kind.operator, why && span("warning remark", why));
}

const table = new Table(
  find("#nodes"),
  [
    textColumn("Node", (node) => node.row, referenceTo),
    textColumn("Operator", (node) => node.kind.operator, operatorCell),
    textColumn("Outputs", outputText, (node) => span("name", outputText(node))),
    cost("Weights", "weightBytes", asBytes),
    cost("MACs", "macs", asCount),
    cost("FLOPs", "flops", asCount),
    cost("Traffic", "traffic", asBytes),
    amountColumn("Live", (node) => liveAt(node.row), asBytes),
  ],
  { pageSize: 25 },
);

function matching(nodes) {
  if (!search.value.trim()) return nodes;
  const matches = matcher(search.value);
  const words = (node) => [
    node.name,
    node.kind.operator,
    node.kind.category,
    node.block.path,
    outputText(node),
    whyUncosted(node),
  ];
  return nodes.filter((node) => matches(words(node).join(" ")));
}

function clearFilter() {
  const query = search.value;
  set({ filter: null });
  search.value = query;
  update();
  search.focus();
}

function update() {
  const filter = currentFilter();
  const shown = matching(filter?.nodes ?? NODES);
  table.show(shown);
  const all = counted(NODES.length, "node");
  find("#nodes .toolbar output").textContent = shown.length === NODES.length ? all : `${exact(shown.length)} of ${all}`;
  const chip =
    filter &&
    Object.assign(button("badge", clearFilter, `${filter.label} ✕`), { ariaLabel: `Clear the filter ${filter.label}` });
  fill(find("#filter"), chip);
  const hidden = filter && search.value.trim() ? matching(NODES).length - shown.length : 0;
  const cause = hidden
    ? [
        `The filter “${filter.label}” hides ${counted(hidden, "matching node")}. `,
        link("Clear the filter", clearFilter),
      ]
    : [];
  fill(Object.assign(find("#hidden-matches"), { hidden: !hidden }), ...cause);
}

export function startNodeTable() {
  search.oninput = update;
  watch(["filter"], () => {
    search.value = "";
    update();
  });
  watch(["size"], () => table.refresh());
  update();
}

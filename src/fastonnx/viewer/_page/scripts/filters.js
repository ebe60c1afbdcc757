// The sets of nodes that the table of nodes can be narrowed to.

import { BLOCKS } from "./blocks.js";
import { DATA } from "./data.js";
import { find, jumpTo } from "./dom.js";
import { exact } from "./format.js";
import { NODES, whyUncosted } from "./model.js";
import { numbered } from "./navigation.js";
import { get, set } from "./state.js";

const LONGEST_PATTERN = 12;

function patternOf(rows) {
  const operators = rows.slice(0, LONGEST_PATTERN).map((row) => NODES[row].kind.operator);
  return [...operators, ...(rows.length > LONGEST_PATTERN ? [`… (${exact(rows.length)} nodes)`] : [])].join(" → ");
}

const numberedAll = (groups) => groups.map((group, id) => ({ ...group, id }));

export const OPERATORS = numberedAll(
  [...Map.groupBy(NODES, (node) => node.kind.operator)].map(([label, nodes]) => ({ label, nodes })),
);
export const PATTERNS = numberedAll(
  [...Map.groupBy(DATA.regions, ([, rows]) => patternOf(rows))].map(([label, regions]) => ({
    label,
    kind: regions[0][0],
    savings: regions.map(([, , saved]) => saved),
    nodes: regions.flatMap(([, rows]) => rows.map((row) => NODES[row])),
  })),
);
export const REASONS = numberedAll(
  DATA.plan.groups.map((group) => ({ ...group, label: group.reason, nodes: group.rows.map((row) => NODES[row]) })),
);
export const UNCOSTED = { id: 0, label: "not costed", nodes: NODES.filter(whyUncosted) };

const KINDS = new Map(
  Object.entries({ operator: OPERATORS, pattern: PATTERNS, reason: REASONS, uncosted: [UNCOSTED], block: BLOCKS }),
);

// It has a `label` and `nodes`; null for all nodes.
export function currentFilter() {
  const [kind, id] = (get("filter") ?? "").split(".");
  const found = numbered(KINDS.get(kind) ?? [], id);
  return found && { label: found.label ?? found.path, nodes: found.nodes };
}

export function filterNodes(kind, id) {
  set({ filter: `${kind}.${id}` });
  jumpTo(find("#nodes"));
}

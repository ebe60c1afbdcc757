// What is marked on nodes: the checker's problems, changes, drift, and what cannot run at the sizes on the page.

import { entry } from "./collections.js";
import { DATA } from "./data.js";
import { DIMS, figure } from "./figures.js";
import { exact } from "./format.js";
import { NODES } from "./model.js";

const findingsOf = (records) => records.map(([tone, text, rows]) => ({ tone, text, nodes: rows.map((r) => NODES[r]) }));

function byNode(findings) {
  const found = new Map();
  for (const finding of findings) for (const node of finding.nodes) entry(found, node, () => []).push(finding);
  return found;
}

export const PROBLEMS = findingsOf(DATA.problems);
export const DIFFERENCES = findingsOf(DATA.overlay?.findings ?? []);
export const PROBLEMS_AT = byNode(PROBLEMS);
export const DIFFERENCES_AT = byNode(DIFFERENCES);
export const ERRORS = new Map(Object.entries(DATA.overlay?.errors ?? {}).map(([row, error]) => [NODES[row], error]));

const BREACHES = {
  broadcast: (a, b) => `axes of ${a} and ${b} do not broadcast`,
  equal: (a, b) => `axes of ${a} and ${b} must be equal`,
  count: (a, b) => `it would make ${b} elements of ${a}`,
};

function breach([row, rule, ...sides]) {
  const [a, b] = sides.map(figure);
  if ([a, b].some((side) => side.partial || side.guessed || (rule === "broadcast" && side.value === 1n))) return [];
  return a.value === b.value ? [] : [{ row, cause: BREACHES[rule](exact(a.value), exact(b.value)) }];
}

function impossibleAxis() {
  const types = new Set(DATA.types.filter((type) => type.dims?.some((dim) => figure(dim).isImpossible)));
  const fails = (node) => node.writes.some((value) => types.has(value?.type) && value.role === "activation");
  const mayNotRun = (node) => node.block.lineage.some((block) => block.kind === "subgraph");
  const node = types.size && NODES.find((each) => fails(each) && !mayNotRun(each));
  return node ? [{ row: node.row, cause: "an axis of its result would be negative, or a divisor zero" }] : [];
}

// Why the model cannot run at the sizes on the page, as a finding; null if nothing says so.
export function sizeFault() {
  const [first] = [...impossibleAxis(), ...DATA.conditions.flatMap(breach)].sort((a, b) => a.row - b.row);
  if (first) {
    const node = NODES[first.row];
    return { tone: "error", text: `node "${node.name}" (${node.kind.operator}): ${first.cause}`, nodes: [node] };
  }
  const isAsWritten = DIMS.every((dim) => !dim.isGiven || dim.value === BigInt(dim.size));
  return isAsWritten && DATA.faults.length ? { tone: "error", text: DATA.faults[0], nodes: [] } : null;
}

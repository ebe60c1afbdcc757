// The model's nodes and values, as objects that know each other.

import { entry } from "./collections.js";
import { DATA } from "./data.js";
import { figure, sum, weighted } from "./figures.js";

const ROLES = { a: "activation", w: "weight", s: "shape" };
const COLUMNS = { parameters: 0, weightBytes: 1, macs: 2, flops: 3, bytesRead: 4, bytesWritten: 5, runs: 6 };
const PROBLEM = 7;

export const VALUES = DATA.values.name.map((name, id) => ({
  id,
  name,
  type: DATA.types[DATA.values.type[id]],
  size: DATA.values.size[id],
  role: ROLES[DATA.values.role[id]],
  born: DATA.values.born[id],
  dies: DATA.values.born[id] + DATA.values.lifetime[id],
  producer: null,
  readers: [],
  fedBy: null,
  copyOf: null,
  isInput: false,
  outputName: null,
  stats: null,
}));

const valuesOf = (ids) => ids.map((id) => VALUES[id] ?? null);
const NONE = [];

// `reads` and `writes` have null for an omitted slot. `results` are the outputs of its subgraphs.
export const NODES = DATA.nodes.name.map((name, row) => ({
  row,
  name,
  kind: DATA.nodes.kinds[DATA.nodes.kind[row]],
  price: DATA.nodes.prices[DATA.nodes.price[row]],
  reads: valuesOf(DATA.nodes.reads[row]),
  writes: valuesOf(DATA.nodes.writes[row]),
  results: NONE,
  isAuxiliary: DATA.auxiliary[row] === 1,
  block: null,
}));

export const INPUTS = valuesOf(DATA.inputs);
export const OUTPUTS = DATA.outputs.map(([name, id]) => Object.assign(VALUES[id], { outputName: name }));

for (const value of INPUTS) value.isInput = true;
for (const [row, ids] of Object.entries(DATA.nodes.results)) NODES[row].results = valuesOf(ids);
for (const [id, source] of Object.entries(DATA.values.fedBy)) VALUES[id].fedBy = VALUES[source];
for (const row of DATA.copies) NODES[row].writes.find(Boolean).copyOf = NODES[row].reads.find(Boolean);
for (const stats of DATA.weights ?? []) for (const id of stats.values) VALUES[id].stats = stats;

// The value as it was made: before it came into a subgraph and, unless those are shown, before any plain copies.
export function originOf(value, showsCopies = true) {
  let origin = value;
  while (origin.fedBy || (origin.copyOf && !showsCopies)) origin = origin.fedBy ?? origin.copyOf;
  return origin;
}

export const neededBy = (node) => (node.results.length ? [...node.reads, ...node.results] : node.reads);

for (const node of NODES) {
  for (const value of node.writes) if (value) value.producer = node;
  for (const value of neededBy(node)) {
    for (let read = value; read; read = read.fedBy) if (read.readers.at(-1) !== node) read.readers.push(node);
  }
}

const priced = (price, measure) =>
  measure === "traffic"
    ? sum([priced(price, "bytesRead"), priced(price, "bytesWritten")])
    : figure(price[COLUMNS[measure]]);

export const costOf = (node, measure) => priced(node.price, measure);
export const whyUncosted = (node) => node.price[PROBLEM];

const tallies = new WeakMap();

// Most nodes share a price with others, so a list that is kept is quick to sum again.
export function totalOf(nodes, measure) {
  const tally = entry(tallies, nodes, () => {
    const counts = new Map();
    for (const node of nodes) counts.set(node.price, (counts.get(node.price) ?? 0) + 1);
    return [...counts];
  });
  return weighted(tally.map(([price, count]) => [priced(price, measure), count]));
}

const multiplies = DATA.nodes.prices.some((price) => ![null, "0"].includes(DATA.figures[price[COLUMNS.macs]]));
export const COMPUTE = multiplies ? { measure: "macs", title: "MACs" } : { measure: "flops", title: "FLOPs" };

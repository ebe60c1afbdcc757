// A repeat that is drawn once: which node of its first member stands for a node of another.

import { entry } from "./collections.js";

const computes = (node) => node.kind.work !== "move";
const places = new WeakMap();

// Members have the same computing nodes, but may differ in the moves between them. Those count from the next one.
function placesIn(member) {
  return entry(places, member, () => {
    const nodes = member.nodes.filter((node) => !node.isAuxiliary).sort((a, b) => b.row - a.row);
    const [placeOf, nodeAt, counts] = [new Map(), new Map(), new Map()];
    let passed = 0;
    for (const node of nodes) {
      passed += computes(node);
      const kind = `${passed} ${node.kind.operator}`;
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
      placeOf.set(node, `${kind} ${counts.get(kind)}`);
      nodeAt.set(placeOf.get(node), node);
    }
    return { placeOf, nodeAt };
  });
}

const before = (node) => node.reads.map((value) => value?.producer).filter(Boolean);
const after = (node) => node.writes.flatMap((value) => value?.readers ?? []);

// A move that the first member lacks is passed over, towards the inside of its member. Undefined if that finds none.
export function counterpart(node, repeat, isSource) {
  const member = node.block.lineage.find((block) => block.parent === repeat);
  const [own, first] = [member, repeat.blocks[0]].map(placesIn);
  const tried = new Set([node]);
  for (const each of tried) {
    const found = first.nodeAt.get(own.placeOf.get(each));
    if (found || node.isAuxiliary) return found;
    for (const next of (isSource ? before : after)(each)) if (member.holds(next.block)) tried.add(next);
  }
}

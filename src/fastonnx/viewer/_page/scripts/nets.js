// The lines between a view's boxes. A net takes the same values from one box to one or more others.

import { nodesFrom } from "./blocks.js";
import { framesOf, leavesOf } from "./boxes.js";
import { entry } from "./collections.js";
import { counterpart } from "./counterparts.js";
import { INPUTS, NODES, neededBy, OUTPUTS, originOf } from "./model.js";

const FEWEST_NUMBERED = 4;
const MOST_ENDS = 24;
const MOST_NETS_A_BOX = 4;

// Adds a box for what enters and what leaves the view to `root`, and returns the nets.
export function connect(root, view) {
  const { crossings, entering, leaving } = crossingsOf(root, view);
  const inputs = endsOf("input", entering, root);
  const outputs = endsOf("output", leaving, root);
  root.children = [...new Set(inputs.values()), ...root.children, ...new Set(outputs.values())];
  const carried = new Map();
  for (const { value, from, to, end } of crossings) {
    const targets = entry(carried, from ?? inputs.get(value), () => new Map());
    entry(targets, to ?? outputs.get(end), () => new Set()).add(value);
  }
  return [...carried].flatMap(([source, targets]) => netsFrom(source, targets));
}

// Each is a value `from` a box `to` another. Null is the outside, and `end` is then what leaves.
function crossingsOf(root, { scope, showsAll }) {
  const isShown = (node) => showsAll || !node.isAuxiliary;
  const boxAt = new Array(NODES.length).fill(null);
  for (const box of leavesOf(root)) for (const node of box.nodes) boxAt[node.row] = box;
  const foldedIn = new Array(NODES.length).fill(null);
  for (const { block } of framesOf(root).filter((frame) => frame.times)) {
    const { blocks } = block.parent;
    for (const node of nodesFrom(blocks[1], blocks.at(-1))) foldedIn[node.row] = block.parent;
  }
  // Undefined for a node of a folded member that nothing stands for.
  const boxOf = (node, isSource) => {
    if (!node || !foldedIn[node.row]) return node && boxAt[node.row];
    const standIn = counterpart(node, foldedIn[node.row], isSource);
    return standIn && boxOf(standIn, isSource);
  };
  const staysInRepeat = (a, b) => a && b && (foldedIn[a.row]?.holds(b.block) || foldedIn[b.row]?.holds(a.block));

  const crossings = [];
  const [entering, leaving] = [new Set(scope.parent ? [] : INPUTS), new Set()];
  const cross = (read, reader) => {
    const value = originOf(read, showsAll);
    const { producer } = value;
    if (!reader) leaving.add(read);
    if ((producer ? !isShown(producer) : !value.isInput) || staysInRepeat(producer, reader)) return;
    const [from, to] = [boxOf(producer, true), boxOf(reader, false)];
    if (from === undefined || to === undefined || (from && from === to)) return;
    if (!from) entering.add(value);
    crossings.push({ value, from, to, end: read });
  };
  const isNeededOutside = (value) => {
    const readers = new Set(value.readers);
    for (const reader of readers) {
      if (isShown(reader) && !scope.holds(reader.block)) return true;
      if (!isShown(reader) && reader.writes[0]?.copyOf) for (const next of reader.writes[0].readers) readers.add(next);
    }
    return Boolean(value.outputName);
  };
  for (const node of scope.nodes) {
    if (!isShown(node)) continue;
    for (const value of neededBy(node)) if (value) cross(value, node);
    if (scope.parent) for (const value of node.writes) if (value && isNeededOutside(value)) cross(value, null);
  }
  if (!scope.parent) for (const value of OUTPUTS) cross(value, null);
  return { crossings, entering, leaving };
}

// For a value that is neither an input nor an output of the model: the block that it comes from or goes to.
function placeOf(type, value, scope) {
  const isOutside = (node) => !node.isAuxiliary && !scope.holds(node.block);
  const node = type === "input" ? value.producer : !value.outputName && value.readers.find(isOutside);
  if (!node) return null;
  const block = node.block.lineage.find((each) => !each.holds(scope) && each.kind !== "repeat" && !each.isWrapper);
  return `${type === "input" ? "from" : "to"} ${block?.name ?? node.kind.operator}`;
}

// Values whose names differ only in a number, as a cache's do, share a box.
function endsOf(type, values, parent) {
  const nameOf = (value) => (type === "output" && value.outputName) || value.name;
  const groups = [...Map.groupBy(values, (value) => nameOf(value).replace(/\d+/g, "*"))].flatMap(([name, alike]) =>
    alike.length < FEWEST_NUMBERED
      ? alike.map((value) => [placeOf(type, value, parent.block) ?? nameOf(value), [value]])
      : [[name, alike]],
  );
  if (groups.length > MOST_ENDS) groups.push(["others", groups.splice(MOST_ENDS - 1).flatMap(([, alike]) => alike)]);
  return new Map(
    groups.flatMap(([name, alike]) => {
      const box = { type, key: `${type[0]}${alike[0].id}`, name, values: alike, nodes: [], parent };
      return alike.map((value) => [value, box]);
    }),
  );
}

const axesOf = (value) => value.type.formulas?.length ?? 0;

// The value with the most axes comes first, and stands for the net.
function netsFrom(source, targets) {
  const groups = [...Map.groupBy(targets, ([, values]) => [...values].map((value) => value.id).join()).values()];
  const isOneLine = groups.length > MOST_NETS_A_BOX || source.type === "input";
  return (isOneLine ? [groups.flat()] : groups).map((group) => ({
    source,
    targets: group.map(([target]) => target),
    values: [...new Set(group.flatMap(([, values]) => [...values]))].sort((a, b) => axesOf(b) - axesOf(a)),
  }));
}

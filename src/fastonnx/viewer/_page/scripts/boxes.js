// Which boxes a view has. A frame is an open block, and a stack is some closed members of a repeat.

import { isBlock, nodesFrom } from "./blocks.js";
import { sumOf } from "./collections.js";
import { exact } from "./format.js";

export const MOST_BOXES = 300;
const MOST_LOOSE_AUXILIARY = 100;
const ENOUGH_TO_START = 6;
const MOST_TO_START = 24;

// A view has a `scope`, the set of `open` blocks, `showsAll` for constants and shape arithmetic, and what is `chosen`.
// With `foldsOpenRepeats`, the first member of a repeat stands for all when it is open.
export function boxesOf(view) {
  return frameOf(view.scope, view);
}

function frameOf(block, view) {
  const children = block.kind === "repeat" ? membersOf(block, view) : partsOf(block, view);
  const frame = { type: "frame", key: `b${block.id}`, block, children };
  for (const child of children) child.parent = frame;
  return frame;
}

const nodeBox = (node, block = null) => ({ type: "node", key: `n${node.row}`, node, nodes: [node], block });

function partsOf(block, view) {
  const auxiliary = view.showsAll ? block.own.filter((node) => node.isAuxiliary && node !== view.chosen) : [];
  const bundled = new Set(auxiliary.length > MOST_LOOSE_AUXILIARY ? auxiliary : []);
  const boxes = block.parts.flatMap((part) => {
    if (!isBlock(part)) return (view.showsAll || !part.isAuxiliary) && !bundled.has(part) ? [nodeBox(part)] : [];
    if (!part.size && !view.showsAll) return [];
    if (part.kind === "repeat") return membersOf(part, view);
    return part.isWrapper ? partsOf(part, view) : [blockBox(part, view)];
  });
  return bundled.size ? [{ type: "bundle", key: `a${block.id}`, block, nodes: auxiliary }, ...boxes] : boxes;
}

function blockBox(block, view) {
  if (block.size <= 1 && block.kind === "module") {
    const shown = block.nodes.filter((node) => view.showsAll || !node.isAuxiliary);
    if (shown.length === 1) return nodeBox(shown[0], block);
  }
  return view.open.has(block)
    ? frameOf(block, view)
    : { type: "block", key: `b${block.id}`, block, nodes: block.nodes };
}

function membersOf(repeat, view) {
  const stack = (members) => {
    if (members.length < 2) return members.map((member) => blockBox(member, { ...view, open: new Set() }));
    const isWhole = members.length === repeat.blocks.length;
    const nodes = isWhole ? repeat.nodes : nodesFrom(members[0], members.at(-1));
    return [{ type: "stack", key: isWhole ? `b${repeat.id}` : `s${members[0].id}`, block: repeat, members, nodes }];
  };
  const at = repeat.blocks.findIndex((member) => view.open.has(member));
  if (at < 0) return stack(repeat.blocks);
  const first = at === 0 && view.foldsOpenRepeats && blockBox(repeat.blocks[0], view);
  if (first?.children) return [Object.assign(first, { times: `× ${exact(repeat.blocks.length)}` })];
  return [
    ...stack(repeat.blocks.slice(0, at)),
    blockBox(repeat.blocks[at], view),
    ...stack(repeat.blocks.slice(at + 1)),
  ];
}

export const leavesOf = (box) => (box.children ? box.children.flatMap(leavesOf) : [box]);
export const framesOf = (box) => (box.children ? [box, ...box.children.flatMap(framesOf)] : []);
export const countOf = (box) => (box.children ? 1 + sumOf(box.children, countOf) : 1);

// What is open before the reader opens anything: enough to show the model's plan.
export function openAtFirst(scope, showsAll) {
  const view = { scope, open: new Set(), showsAll };
  for (const tried = new Set(); ; ) {
    const leaves = leavesOf(boxesOf(view));
    const isWorthOpening = ({ type, block }) => {
      if (type !== "block" || tried.has(block)) return false;
      const isList = block.parts.length <= 2 && block.blocks.some((inner) => inner.kind === "repeat");
      const isSparse = leaves.length < ENOUGH_TO_START && !leaves.some((leaf) => leaf.type === "stack");
      return isList || (isSparse && block.blocks.length > 2 && block.size > scope.size / 3);
    };
    const [next] = leaves.filter(isWorthOpening).sort((a, b) => b.block.size - a.block.size);
    if (!next) return view.open;
    tried.add(next.block);
    view.open.add(next.block);
    if (countOf(boxesOf(view)) > MOST_TO_START) view.open.delete(next.block);
  }
}

// The view of the graph as the address gives it, and the steps that change it.

import { BLOCKS, isBlock, ROOT } from "./blocks.js";
import { boxesOf, countOf, MOST_BOXES, openAtFirst } from "./boxes.js";
import { find } from "./dom.js";
import { DIFFERENCES_AT, PROBLEMS_AT } from "./findings.js";
import { NODES, originOf, VALUES } from "./model.js";
import { get, set } from "./state.js";

export const isNode = (thing) => Object.hasOwn(thing, "row");
export const keyOf = (thing) => (isBlock(thing) ? `b${thing.id}` : isNode(thing) ? `n${thing.row}` : `v${thing.id}`);

// The address may have been typed, or be that of another model's page.
export const numbered = (list, text) => (/^\d+$/.test(text) && list[text]) || null;

export function chosen() {
  const key = get("chosen") ?? "";
  return numbered({ b: BLOCKS, n: NODES, v: VALUES }[key[0]] ?? [], key.slice(1));
}

const fits = (view) => countOf(boxesOf(view)) <= MOST_BOXES;

export function currentView() {
  const [scope, showsAll] = [numbered(BLOCKS, get("at")) ?? ROOT, get("all") === "1"];
  const listed = get("open")
    ?.split(".")
    .flatMap((id) => numbered(BLOCKS, id) ?? []);
  const open = listed ? new Set(listed) : openAtFirst(scope, showsAll);
  // Findings set the members of a repeat apart, so then one cannot stand for all.
  const foldsOpenRepeats = !DIFFERENCES_AT.size && !PROBLEMS_AT.size;
  const view = { scope, showsAll, open, foldsOpenRepeats, chosen: chosen() };
  return fits(view) ? view : { ...view, open: new Set() };
}

function show({ scope, open, showsAll, chosen: thing }) {
  set({
    at: scope === ROOT ? null : scope.id,
    open: open && [...open].map((block) => block.id).join("."),
    all: showsAll ? "1" : null,
    chosen: thing && keyOf(thing),
  });
}

// With these blocks open too. A repeat shows one member at a time.
function opening(view, blocks) {
  const repeats = new Set(blocks.filter((block) => block.isMember).map((block) => block.parent));
  const kept = [...view.open].filter((block) => !repeats.has(block.parent));
  const added = blocks.filter((block) => block.kind !== "repeat" && !block.isWrapper && !block.holds(view.scope));
  return { ...view, open: new Set([...kept, ...added]) };
}

// In the present view if there is room, or else in the widest one that has.
function expose(block, view) {
  const { lineage } = block;
  const here = view.scope.holds(block) ? [view, { ...view, open: new Set() }] : [];
  for (const start of [...here, ...lineage.map((scope) => ({ ...view, scope, open: new Set() }))]) {
    const opened = opening(start, lineage);
    if (fits(opened) || start.scope === block) return show(opened);
  }
}

export const openBlock = (block) => expose(block, { ...currentView(), chosen: block });

export function closeBlock(block) {
  const view = currentView();
  const open = [...view.open].filter((other) => !block.holds(other));
  show({ ...view, open: new Set(open), chosen: block.isMember ? block.parent : block });
}

export function enterBlock(block) {
  const scope = block.kind === "repeat" ? block.blocks[0] : block;
  const showsAll = currentView().showsAll || (scope.parent && !scope.size);
  show({ scope, open: null, showsAll, chosen: scope.parent && scope });
}

export const choose = (thing) => set({ chosen: thing && keyOf(thing) });

// Chooses a block, node or value, and opens what it takes to see it in the graph.
export function reveal(thing) {
  const view = { ...currentView(), chosen: thing };
  if (isBlock(thing)) {
    const around = thing.isMember || thing.isWrapper ? thing : thing.parent;
    return expose(around ?? ROOT, { ...view, showsAll: view.showsAll || (thing.parent && !thing.size) });
  }
  const node = isNode(thing) ? thing : nodeBeside(originOf(thing));
  if (!node) return show({ ...view, scope: ROOT });
  expose(node.block, { ...view, showsAll: view.showsAll || node.isAuxiliary });
}

// A weight is shown at the node that uses it.
export function nodeBeside(value) {
  if (value.isInput) return null;
  const maker = value.producer?.isAuxiliary ? null : value.producer;
  return maker ?? value.readers.find((reader) => !reader.isAuxiliary) ?? value.producer ?? value.readers[0] ?? null;
}

let opener = null;

// From outside the graph, focus goes to the panel, and comes back when that is closed.
export function inspect(thing) {
  const panel = find("#panel");
  if (!panel.contains(document.activeElement)) opener = document.activeElement;
  reveal(thing);
  panel.focus({ preventScroll: true });
}

export function dismiss() {
  choose(null);
  const target = opener?.isConnected && opener !== document.body ? opener : find("#stage [tabindex='0']");
  target?.focus();
  opener = null;
}

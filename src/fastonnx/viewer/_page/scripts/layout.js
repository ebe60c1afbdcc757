// A layered layout of nested boxes. Each frame is laid out by itself, and is one large box to the frame around it.
//
// Orders are settled from the outside in, so that lines enter a frame as they arrive, and sizes from the inside out.
// A line is vertical beside boxes and bends only between ranks, so it passes through none.

import { STACK_DEPTH } from "./captions.js";
import { clamp, entry, largest } from "./collections.js";
import { order } from "./ordering.js";
import { place } from "./placing.js";
import { ENTRY, EXIT, ranked } from "./ranking.js";

const PADDING = 14;
const TITLE_HEIGHT = 22;
const LABEL_HEIGHT = 12;
const PORT_SPACING = 18;

// Each box needs its `bulk`, a closed one `width` and `height`, a frame `titleWidth`, and each net `labelWidth`.
// Gives each box its `x` and `y`, and each net its `path`, its `heads` and the place of its `label`.
export function layOut(root, nets) {
  const routes = routesOf(nets);
  arrange(root, routes, [], []);
  measure(root);
  for (const net of nets) Object.assign(net, { path: "", heads: [] });
  settle(root, 0, 0);
}

const lineage = (box) => (box ? [...lineage(box.parent), box] : []);

// For each frame, where each net starts and ends within it.
function routesOf(nets) {
  const routes = new Map();
  const add = (frame, net, source, target) => {
    const own = entry(routes, frame, () => new Map());
    entry(own, net, () => ({ source, targets: new Set() })).targets.add(target);
  };
  for (const net of nets) {
    const from = lineage(net.source);
    for (const to of net.targets.map(lineage)) {
      const fork = from.findIndex((box, depth) => box !== to[depth]);
      add(from[fork].parent, net, from[fork], to[fork]);
      for (const box of from.slice(fork + 1)) add(box.parent, net, box, EXIT);
      for (const box of to.slice(fork + 1)) add(box.parent, net, ENTRY, box);
    }
  }
  return routes;
}

const netsAt = (links, end) => links.toSorted((a, b) => a[end].place - b[end].place).map((link) => link.net);

function arrange(frame, routes, entering, leaving) {
  const ranks = ranked(frame.children, routes.get(frame) ?? new Map());
  ranks[0].sort((a, b) => entering.indexOf(a.net) - entering.indexOf(b.net));
  ranks.at(-1).sort((a, b) => leaving.indexOf(a.net) - leaving.indexOf(b.net));
  order(ranks);
  frame.ranks = ranks;
  for (const { box, ups, downs } of ranks.flat()) {
    if (box?.children) arrange(box, routes, netsAt(ups, "from"), netsAt(downs, "to"));
  }
}

function measure(frame) {
  const { ranks } = frame;
  for (const vertex of ranks.flat()) size(vertex);
  const inner = place(ranks);
  // The title stands at the left, clear of the first line that enters.
  const indent = frame.parent ? Math.max(0, frame.titleWidth - (ranks[0][0]?.x ?? Infinity)) : 0;
  const width = Math.max(indent + inner, frame.parent ? frame.titleWidth : 0);
  for (const vertex of ranks.flat()) vertex.x += PADDING + width - inner - (ranks[0].length ? 0 : (width - inner) / 2);
  for (const vertex of ranks.flat()) {
    if (vertex.box && !vertex.box.children) {
      spreadPorts(vertex, vertex.ups, "from", "toOffset");
      spreadPorts(vertex, vertex.downs, "to", "fromOffset");
    }
  }
  let y = 0;
  ranks.forEach((rank, index) => {
    const height = index ? largest(rank.map((vertex) => vertex.height)) : frame.parent ? TITLE_HEIGHT : 0;
    y += index ? gapAbove(rank, ranks[index - 1]) : 0;
    for (const vertex of rank) Object.assign(vertex, { top: y, bottom: y + height });
    y += height;
  });
  Object.assign(frame, { width: width + 2 * PADDING, height: y + 4 });
}

function size(vertex) {
  const { box, net } = vertex;
  if (!box) {
    const width = vertex.isLabel ? net.labelWidth : 0;
    Object.assign(vertex, { left: 0, right: width, height: width ? LABEL_HEIGHT : 0 });
    return;
  }
  if (box.children) {
    measure(box);
    const port = (rank, link) => rank.find((each) => each.net === link.net).x - box.width / 2;
    for (const link of vertex.ups) link.toOffset = port(box.ranks[0], link);
    for (const link of vertex.downs) link.fromOffset = port(box.ranks.at(-1), link);
  }
  const sheets = box.children && box.times ? STACK_DEPTH : 0;
  Object.assign(vertex, { left: box.width / 2, right: box.width / 2 + sheets, height: box.height + sheets });
}

// A straight line keeps the middle of the box's side, and the others stand beside it in the order of their far ends.
function spreadPorts(vertex, links, far, offset) {
  const sorted = links.toSorted((a, b) => a[far].place - b[far].place);
  const straight = sorted.findIndex((link) => link.isStraight);
  const middle = straight < 0 ? (sorted.length - 1) / 2 : straight;
  const reach = Math.max(middle, sorted.length - 1 - middle, 1);
  const spacing = Math.min(PORT_SPACING, (vertex.left - 12) / reach);
  sorted.forEach((link, index) => {
    link[offset] = (index - middle) * spacing;
  });
}

function gapAbove(rank, above) {
  const links = rank.flatMap((vertex) => vertex.ups);
  const lean = largest(links.map((link) => Math.abs(link.to.x + link.toOffset - link.from.x - link.fromOffset)));
  const isArriving = rank.some((vertex) => vertex.box);
  const least = isArriving ? 11 : above.some((vertex) => vertex.box) ? 6 : 0;
  return lean < 1 ? least : clamp(12 + lean * 0.09, 14, 44) + (isArriving ? 6 : 0);
}

const round = (number) => Math.round(number * 10) / 10;

function settle(frame, left, top) {
  Object.assign(frame, { x: left, y: top });
  for (const vertex of frame.ranks.flat()) {
    const { box, net } = vertex;
    const [x, y] = [left + vertex.x, top + (vertex.top + vertex.bottom - vertex.height) / 2];
    if (box?.children) settle(box, x - vertex.left, y);
    else if (box) Object.assign(box, { x: x - vertex.left, y });
    else {
      // A line that runs upwards turns at a vertex with links on one side only.
      const from = vertex.rank === 0 ? 0 : vertex.ups.length ? vertex.top : vertex.bottom;
      const to =
        vertex.rank === frame.ranks.length - 1 ? frame.height : vertex.downs.length ? vertex.bottom : vertex.top;
      if (to > from) net.path += `M${round(x)} ${round(top + from)}V${round(top + to)}`;
      if (vertex.isLabel) net.label = { x, y };
    }
  }
  for (const link of frame.ranks.flat().flatMap((vertex) => vertex.downs)) trace(link, left, top);
}

function trace({ from, to, net, fromOffset, toOffset }, left, top) {
  const [x0, x1] = [from.x + fromOffset, to.x + toOffset].map((x) => round(left + x));
  const start = from.box ? from.box.y + from.box.height : top + from.bottom;
  const end = to.box ? to.box.y : top + to.top;
  const hasHead = Boolean(to.box) && !to.box.children;
  const [y0, y1] = [top + from.bottom, top + to.top - (to.box ? 6 : 0)].map(round);
  const middle = round((y0 + y1) / 2);
  const bend = x0 === x1 ? "" : `V${y0}C${x0} ${middle} ${x1} ${middle} ${x1} ${y1}`;
  net.path += `M${x0} ${round(start)}${bend}V${round(end - (hasHead ? 4 : 0))}`;
  if (hasHead) net.heads.push({ x: x1, y: round(end) });
}

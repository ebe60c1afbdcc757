// The first step of a layered layout: a rank for each box, and a vertex wherever a line passes a rank.
//
// Boxes take the even ranks from 2 on. The odd rank under a box has its labels. Lines enter a frame at rank 0.

import { largest } from "./collections.js";

export const ENTRY = Symbol("entry");
export const EXIT = Symbol("exit");

// `routes` maps each net to its `source` and `targets` among the boxes, ENTRY and EXIT. Returns the vertices by rank.
export function ranked(boxes, routes) {
  const vertices = new Map(
    boxes.map((box) => [
      box,
      { box, ups: [], downs: [], before: [], after: [], netsOut: 0, above: 0, isEntered: false },
    ]),
  );
  for (const [net, { source, targets }] of routes) {
    const ends = [...targets].filter((target) => target !== EXIT).map((target) => vertices.get(target));
    if (source === ENTRY) {
      for (const end of ends) Object.assign(end, { above: Math.max(end.above, net.source.bulk), isEntered: true });
    } else {
      vertices.get(source).netsOut++;
      vertices.get(source).after.push(...ends);
    }
  }
  const order = withoutCycles([...vertices.values()]);
  assignRanks(order);
  const last = largest(order.map((vertex) => vertex.rank)) + 2;
  const ranks = Array.from({ length: last + 1 }, () => []);
  for (const vertex of vertices.values()) ranks[vertex.rank].push(vertex);

  for (const [net, { source, targets }] of routes) {
    const from = vertices.get(source);
    const ends = [...targets].filter((target) => target !== EXIT).map((target) => vertices.get(target));
    const first = from ? from.rank + 1 : 0;
    const passed = [first, ...ends.map((end) => end.rank - 1), ...(targets.has(EXIT) ? [last] : [])];
    const strength = (end) => (from?.above ?? net.source.bulk) + (end?.below ?? 0);
    const fork = Math.max(first, 1); // Here a line that skips boxes gives way to one that goes to the next.
    const trunk = new Map();
    for (let rank = Math.min(...passed); rank <= Math.max(...passed); rank++) {
      const vertex = { net, rank, ups: [], downs: [], isLabel: rank === first && source === net.source };
      ranks[rank].push(vertex);
      trunk.set(rank, vertex);
      if (trunk.has(rank - 1)) join(trunk.get(rank - 1), vertex, net, rank - 1 === fork ? 0 : Infinity);
    }
    if (from) join(from, trunk.get(first), net, largest(ends.map(strength)));
    for (const end of ends) join(trunk.get(end.rank - 1), end, net, strength(end));
  }
  return ranks;
}

// `strength` says which lines to keep straight: long ones first, then those on the path with the most bulk.
function join(from, to, net, strength) {
  const link = { from, to, net, strength, fromOffset: 0, toOffset: 0 };
  from.downs.push(link);
  to.ups.push(link);
}

// Modules can feed each other. Such a line takes no part in ranking, and is drawn upwards. Returns a sorted list.
function withoutCycles(vertices) {
  const finished = [];
  const states = new Map();
  const visit = (vertex) => {
    states.set(vertex, "open");
    vertex.after = vertex.after.filter((next) => states.get(next) !== "open");
    for (const next of vertex.after) {
      next.before.push(vertex);
      if (!states.has(next)) visit(next);
    }
    states.set(vertex, "done");
    finished.push(vertex);
  };
  for (const vertex of vertices) if (!states.has(vertex)) visit(vertex);
  return finished.reverse();
}

function assignRanks(order) {
  const bulk = ({ box }) => box.bulk;
  for (const vertex of order) {
    vertex.rank = largest(vertex.before.map((other) => other.rank)) + 2;
    vertex.above =
      largest(
        vertex.before.map((other) => other.above),
        vertex.above,
      ) + bulk(vertex);
  }
  for (const vertex of order.toReversed()) {
    vertex.below = largest(vertex.after.map((other) => other.below)) + bulk(vertex);
    // A side branch moves down to where it is needed. What hangs from a box that stays is pulled back up below.
    if (vertex.after.length) vertex.rank = Math.min(...vertex.after.map((other) => other.rank)) - 2;
  }
  const hangs = ({ before, isEntered, netsOut }) => before.length + Number(isEntered) >= Math.max(1, netsOut);
  for (const vertex of order.filter(hangs)) {
    vertex.rank = largest(vertex.before.map((other) => other.rank)) + 2;
  }
}

// The third step of a layered layout: an x for each vertex.
//
// Vertices are joined in columns along the lines that matter most, as in Brandes and Köpf's method, so that those are
// straight. The columns then move towards their neighbours as far as there is room.

import { clamp, largest, sumOf } from "./collections.js";

const BETWEEN_BOXES = 22;
const BESIDE_A_LINE = 13;
const RELAXATIONS = 12;

// Each vertex has its extent to the `left` and `right` of its x. Returns the width.
export function place(ranks) {
  const columns = columnsOf(ranks);
  for (const rank of ranks) {
    rank.slice(1).forEach((b, index) => {
      const a = rank[index];
      const distance = a.shift + a.right + (a.box && b.box ? BETWEEN_BOXES : BESIDE_A_LINE) + b.left - b.shift;
      a.column.rights.push([b.column, distance]);
      b.column.lefts.push([a.column, distance]);
    });
  }
  const sorted = fromLeftToRight(columns);
  const lowest = (column) =>
    largest(
      column.lefts.map(([other, distance]) => other.x + distance),
      -Infinity,
    );
  const highest = (column) =>
    -largest(
      column.rights.map(([other, distance]) => distance - other.x),
      -Infinity,
    );

  // Halfway between everything pushed left and everything pushed right.
  for (const column of sorted) column.x = column.leftmost = Math.max(0, lowest(column));
  for (const column of sorted.toReversed()) column.x = Math.min(0, highest(column));
  for (const column of sorted) column.x = (column.x + column.leftmost) / 2;

  const xOf = (vertex, offset) => vertex.column.x + vertex.shift + offset;
  const lean = (link) => xOf(link.to, link.toOffset) - xOf(link.from, link.fromOffset);
  for (let round = 0; round < RELAXATIONS; round++) {
    for (const column of sorted.reverse().filter((each) => each.pulls.length)) {
      const pull = sumOf(column.pulls, ([link, sign]) => sign * lean(link)) / column.pulls.length;
      column.x = clamp(column.x + pull, lowest(column), highest(column));
    }
  }

  const vertices = ranks.flat();
  const start = -largest(
    vertices.map((vertex) => vertex.left - xOf(vertex, 0)),
    -Infinity,
  );
  for (const vertex of vertices) vertex.x = xOf(vertex, 0) - start;
  return largest(vertices.map((vertex) => vertex.x + vertex.right));
}

function columnsOf(ranks) {
  const columns = [];
  for (const rank of ranks) {
    const links = rank.flatMap((vertex) => vertex.ups);
    for (const link of straightOnes(links)) {
      link.isStraight = true;
      Object.assign(link.to, { column: link.from.column, shift: link.from.shift + link.fromOffset - link.toOffset });
    }
    for (const vertex of rank.filter((each) => !each.column)) {
      Object.assign(vertex, { column: { x: 0, lefts: [], rights: [], pulls: [] }, shift: 0 });
      columns.push(vertex.column);
    }
    for (const link of links.filter((each) => !each.isStraight)) {
      link.from.column.pulls.push([link, 1]);
      link.to.column.pulls.push([link, -1]);
    }
  }
  return columns;
}

// The strongest links between two ranks that neither cross nor share an end. Of equals, the middle one of a fan.
function straightOnes(links) {
  const offCentre = (fan, end, link) => Math.abs(sumOf(fan, (each) => each[end].place) / fan.length - link[end].place);
  for (const link of links) link.skew = offCentre(link.from.downs, "to", link) + offCentre(link.to.ups, "from", link);
  const chosen = [];
  for (const link of links.toSorted((a, b) => b.strength - a.strength || a.skew - b.skew)) {
    const isBeside = (other) => (link.from.place - other.from.place) * (link.to.place - other.to.place) > 0;
    if (chosen.every(isBeside)) chosen.push(link);
  }
  return chosen;
}

function fromLeftToRight(columns) {
  const waiting = new Map(columns.map((column) => [column, column.lefts.length]));
  const sorted = columns.filter((column) => !column.lefts.length);
  for (const column of sorted) {
    for (const [next] of column.rights) {
      waiting.set(next, waiting.get(next) - 1);
      if (!waiting.get(next)) sorted.push(next);
    }
  }
  return sorted;
}

// The second step of a layered layout: an order in each rank with few crossings.

import { sumOf } from "./collections.js";

const SWEEPS = 4;
const MOST_STARTS = 16;
const EFFORT = 5000; // Vertices, over all starts.

function number(rank) {
  rank.forEach((vertex, place) => {
    vertex.place = place;
  });
}

// Sorts each rank in place. The first and the last, where lines enter and leave a frame, stay as they are.
export function order(ranks) {
  ranks.forEach(number);
  const inner = ranks.slice(1, -1);
  const starts = Math.min(MOST_STARTS, Math.floor(EFFORT / (1 + sumOf(ranks, (rank) => rank.length))));
  if (!starts) {
    for (const rank of inner) sortByNeighbours(rank, true);
    return;
  }
  let best = { crossings: Infinity };
  for (let start = 0; start < starts && best.crossings; start++) {
    if (start) sortByWalk(ranks, start);
    for (let sweep = 0; sweep < SWEEPS && best.crossings; sweep++) {
      const isDown = (start + sweep) % 2 === 0;
      for (const rank of isDown ? inner : inner.toReversed()) sortByNeighbours(rank, isDown);
      for (const rank of inner) swapNeighbours(rank, sweep >= 2);
      const crossings = sumOf(ranks, crossingsBelow);
      if (crossings < best.crossings) best = { crossings, ranks: ranks.map((rank) => [...rank]) };
    }
  }
  best.ranks.forEach((rank, index) => {
    ranks[index] = rank;
    number(rank);
  });
}

// Sweeps stop at the nearest order that they cannot improve, so they start again from others. A walk along the lines
// gives one in which each branch stays together. Its choices are random, but the same every time.
function sortByWalk(ranks, seed) {
  let state = seed;
  const shuffled = (vertices) => {
    const keyed = vertices.map((vertex) => {
      state = (state * 48271 + 11) % 2147483647;
      return [state % 1009, vertex];
    });
    return keyed.sort(([a], [b]) => a - b).map(([, vertex]) => vertex);
  };
  const isUp = seed % 2 === 1;
  const times = new Map();
  const pending = (isUp ? ranks : ranks.toReversed()).flatMap(shuffled);
  while (pending.length) {
    const vertex = pending.pop();
    if (times.has(vertex)) continue;
    times.set(vertex, times.size);
    pending.push(...shuffled(isUp ? vertex.ups.map((link) => link.from) : vertex.downs.map((link) => link.to)));
  }
  for (const rank of ranks.slice(1, -1)) number(rank.sort((a, b) => times.get(a) - times.get(b)));
}

const placesAbove = (vertex) => vertex.ups.map((link) => link.from.place);
const placesBelow = (vertex) => vertex.downs.map((link) => link.to.place);

// By the mean place of each one's neighbours. One that has none keeps its place.
function sortByNeighbours(rank, isDown) {
  if (rank.length < 2) return;
  const means = new Map();
  for (const vertex of rank) {
    const places = (isDown ? placesAbove : placesBelow)(vertex);
    if (places.length) means.set(vertex, sumOf(places, Number) / places.length);
  }
  const sorted = [...means.keys()].sort((a, b) => means.get(b) - means.get(a) || b.place - a.place);
  rank.forEach((vertex, place) => {
    if (means.has(vertex)) rank[place] = sorted.pop();
  });
  number(rank);
}

const inversions = (lefts, rights) => sumOf(lefts, (left) => sumOf(rights, (right) => left > right));
const crossingsOf = (a, b) => inversions(placesAbove(a), placesAbove(b)) + inversions(placesBelow(a), placesBelow(b));

// Swapping where it makes no difference lets a crossing travel to a rank where it can be undone.
function swapNeighbours(rank, onTies) {
  for (let place = 1; place < rank.length; place++) {
    const [a, b] = [rank[place - 1], rank[place]];
    const [now, swapped] = [crossingsOf(a, b), crossingsOf(b, a)];
    if (swapped < now || (onTies && now && swapped === now)) {
      [rank[place - 1], rank[place]] = [b, a];
      [a.place, b.place] = [b.place, a.place];
    }
  }
}

function crossingsBelow(rank) {
  const earlier = [];
  return sumOf(rank, (vertex) => {
    const places = placesBelow(vertex);
    const crossings = inversions(earlier, places);
    earlier.push(...places);
    return crossings;
  });
}

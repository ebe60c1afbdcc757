// The activations in memory at each node, at the sizes on the page.

import { figure } from "./figures.js";
import { NODES, VALUES } from "./model.js";
import { watch } from "./state.js";

const ACTIVATIONS = VALUES.filter((value) => value.role === "activation");
let measured = null;

function measure() {
  const count = Math.max(1, NODES.length);
  const bytes = new Array(count + 2).fill(0n);
  const [unknown, guessed] = [new Int32Array(count + 2), new Int32Array(count + 2)];
  for (const { size, born, dies } of ACTIVATIONS) {
    const amount = figure(size);
    bytes[born] += amount.value;
    bytes[dies + 1] -= amount.value;
    unknown[born] += amount.partial;
    unknown[dies + 1] -= amount.partial;
    guessed[born] += amount.guessed;
    guessed[dies + 1] -= amount.guessed;
  }
  let peakRow = 0;
  for (let row = 1; row < count; row++) {
    bytes[row] += bytes[row - 1];
    unknown[row] += unknown[row - 1];
    guessed[row] += guessed[row - 1];
    if (bytes[row] > bytes[peakRow]) peakRow = row;
  }
  // What is unknown or guessed anywhere may be the real peak.
  const anywhere = (counts) => counts.subarray(0, count).some(Boolean);
  const peak = { row: peakRow, value: bytes[peakRow], partial: anywhere(unknown), guessed: anywhere(guessed) };
  return { bytes, unknown, guessed, peak };
}

function current() {
  measured ??= measure();
  return measured;
}

export const peak = () => current().peak;
export const bytesAt = (row) => current().bytes[row];
export const liveAt = (row) => ({
  value: bytesAt(row),
  partial: current().unknown[row] > 0,
  guessed: current().guessed[row] > 0,
});
export const valuesAt = (row) => ACTIVATIONS.filter((value) => value.born <= row && row <= value.dies);

watch(["size"], () => {
  measured = null;
});

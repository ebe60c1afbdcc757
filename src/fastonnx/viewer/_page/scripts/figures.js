// The formulas at the sizes on the page. They are trees, and are evaluated in BigInt, so large counts stay exact.

import { DATA } from "./data.js";
import { get, watch } from "./state.js";

function floorDivide(a, b) {
  const quotient = a / b;
  return a % b !== 0n && a < 0n !== b < 0n ? quotient - 1n : quotient;
}

const OPERATIONS = {
  "+": (a, b) => a + b,
  "*": (a, b) => a * b,
  "//": floorDivide,
  "%": (a, b) => a - b * floorDivide(a, b),
  min: (a, b) => (a < b ? a : b),
  max: (a, b) => (a > b ? a : b),
};

// Each has `text`, as typed; `value`, which is null if that is no size; and `isGuess`.
export const DIMS = DATA.dims;

// An amount has a `value`. It is `partial` if that leaves something out, and `guessed` if it rests on a guess.
const UNKNOWN = { value: 0n, partial: true, guessed: false };
let amounts = [];

export const figure = (position) => amounts[position];

function amountOf(tree) {
  if (tree === null) return UNKNOWN;
  const used = [];
  const evaluate = (part) => {
    if (typeof part === "string") return BigInt(part);
    if (typeof part === "number") {
      used.push(DIMS[part]);
      return DIMS[part].value ?? 1n;
    }
    return part.length > 1 ? part.slice(1).map(evaluate).reduce(OPERATIONS[part[0]]) : 0n;
  };
  let value = -1n;
  try {
    value = evaluate(tree);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error; // That is a division by zero.
  }
  if (used.some((dim) => dim.value === null)) return UNKNOWN;
  const guessed = used.some((dim) => dim.isGuess);
  return value < 0n ? { ...UNKNOWN, isImpossible: !guessed } : { value, partial: false, guessed };
}

function parseSize(text) {
  const digits = text.trim().replace(/(?<=\d)[,_ ](?=\d{3}(?!\d))/g, "");
  return /^\d{1,19}$/.test(digits) ? BigInt(digits) : null;
}

function evaluateAll() {
  for (const dim of DIMS) {
    const typed = get(`size.${dim.name}`);
    dim.text = typed ?? dim.size;
    dim.value = parseSize(dim.text);
    dim.isChosen = typed !== null || dim.isGiven;
    dim.isGuess = !dim.isInput && !dim.isChosen;
  }
  // What a run measured holds only for the inputs that it had.
  if (DIMS.some((dim) => dim.isInput && dim.isGiven && dim.value !== BigInt(dim.size))) {
    for (const dim of DIMS) dim.isGuess = !dim.isInput && get(`size.${dim.name}`) === null;
  }
  for (const dim of DIMS.filter((each) => each.leader !== null && get(`size.${each.name}`) === null && !each.isGiven)) {
    const led = amountOf(DATA.figures[dim.leader]);
    Object.assign(dim, led.partial ? { value: null } : { value: led.value, text: String(led.value) });
  }
  amounts = DATA.figures.map(amountOf);
}

// `parts` are pairs of an amount and how often it counts.
export function weighted(parts) {
  const result = { value: 0n, partial: false, guessed: false };
  for (const [amount, count] of parts) {
    result.value += count === 1 ? amount.value : amount.value * BigInt(count);
    result.partial ||= amount.partial;
    result.guessed ||= amount.guessed;
  }
  return result;
}

export const sum = (parts) => weighted(parts.map((amount) => [amount, 1]));
export const known = (value) => ({ value: BigInt(value), partial: false, guessed: false });

evaluateAll();
watch(["size"], evaluateAll);

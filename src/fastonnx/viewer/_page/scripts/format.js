// Writing numbers and types. "?" is unknown, "≥" leaves something out, and "~" rests on a guess.

import { DATA } from "./data.js";
import { figure } from "./figures.js";

export const exact = (number) => number.toLocaleString("en-US");
export const counted = (number, noun) => `${exact(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (part, whole) => (whole > 0n ? Number((part * 1000n) / whole) / 10 : 0);
export const isUnknown = (amount) => amount.partial && amount.value === 0n;

export function scaled(number, unit = "") {
  let value = Number(number);
  for (const prefix of ["", "k", "M", "G", "T", "P", "E"]) {
    if (Math.abs(value) < 999.5) return `${prefix ? value.toPrecision(3) : value} ${prefix}${unit}`.trim();
    value /= 1000;
  }
  return `${Number(number).toExponential(2)} ${unit}`.trim();
}

// Where data decides how much runs, a sum that also leaves something out is no bound at all.
export const DATA_DECIDES = DATA.overstated.includes("macs");

function marked(amount, text) {
  if (isUnknown(amount)) return "?";
  if (amount.guessed || (amount.partial && DATA_DECIDES)) return `~${text}`;
  return amount.partial ? `≥ ${text}` : text;
}

export const asCount = (amount) => marked(amount, scaled(amount.value));
export const asBytes = (amount) => marked(amount, scaled(amount.value, "B"));
export const asExact = (amount) => marked(amount, exact(amount.value));

export function asValue(value) {
  if (value === null) return "";
  const isPlain = value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e6);
  return isPlain ? String(Number(value.toPrecision(4))) : value.toExponential(2);
}

export const asError = (error) =>
  error && error < 1e-3 ? error.toExponential(1) : String(Number(error.toPrecision(2)));

// At the sizes on the page.
export function typeText(type) {
  const size = (position) => marked(figure(position), String(figure(position).value));
  return type.dims ? `${type.element}[${type.dims.map(size).join(", ")}]` : type.text;
}

export function shapeFormula(type) {
  if (!type.formulas) return type.text;
  const term = (text) => (type.formulas.length > 1 && /[ *]/.test(text.replace(/\(.*\)/, "")) ? `(${text})` : text);
  return type.formulas.map(term).join(" × ") || "scalar";
}

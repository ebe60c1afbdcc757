// Making elements and writing numbers. Text from the model only ever becomes a text node or a title.
"use strict";

const DATA = JSON.parse(document.getElementById("data").textContent);
const find = (selector) => document.querySelector(selector);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const link = (text, onclick) => element("button", { type: "button", className: "link", onclick }, text);

// A long name loses its start rather than its end, which is what tells it from the others.
const tail = (text) => element("span", { className: "name tail", title: text }, element("bdi", {}, text));

const exact = (number) => (number === null ? "unknown" : number.toLocaleString("en-US"));
const counted = (number, noun) => `${exact(number)} ${noun}${number === 1 ? "" : "s"}`;
const compare = (a, b) => (a === b ? 0 : a === null ? -1 : b === null ? 1 : a < b ? -1 : 1);
const sum = (numbers) => numbers.reduce((total, number) => total + (number ?? 0n), 0n);
const percent = (part, whole) => (whole > 0n ? Number(((part ?? 0n) * 1000n) / whole) / 10 : 0);

function scaled(number, unit) {
  if (number === null) return "?";
  let value = Number(number);
  for (const prefix of ["", "k", "M", "G", "T", "P", "E"]) {
    if (Math.abs(value) < 999.5) return `${prefix ? value.toPrecision(3) : value} ${prefix}${unit}`.trim();
    value /= 1000;
  }
  return `${Number(number).toExponential(2)} ${unit}`.trim();
}

const asCount = (number) => scaled(number, "");
const asBytes = (number) => scaled(number, "B");

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

function showTip(event, text) {
  const tip = Object.assign(find("#tip"), { hidden: !text, textContent: text });
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8)}px`;
}

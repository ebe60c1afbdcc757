// What the colours of the boxes stand for.
//
// A scheme takes the closed boxes. It gives a `legend`, and for each box a `tone` or a `heat`, and perhaps a `note`.

import { entry, largest } from "./collections.js";
import { DATA } from "./data.js";
import { DIFFERENCES_AT, ERRORS, PROBLEMS_AT, sizeFault } from "./findings.js";
import { asBytes, asCount, asError, counted, percent } from "./format.js";
import { COMPUTE, NODES, totalOf } from "./model.js";

const WORK = {
  softmax: "attention, softmax",
  product: "products",
  lookup: "look-ups",
  reduction: "norms, reductions",
  other: "other",
  pointwise: "pointwise",
  move: "moves, conversions",
};

const works = new WeakMap();

// Of several nodes, the most telling kind of work.
export function workOf(nodes) {
  return entry(works, nodes, () => {
    const found = new Set();
    for (const node of nodes) {
      const isTable = node.kind.work !== "lookup" || node.reads[0]?.role === "weight";
      found.add(node.isAuxiliary || !isTable ? "move" : node.kind.work);
    }
    return Object.keys(WORK).find((work) => found.has(work)) ?? "move";
  });
}

function byWork(boxes) {
  const present = new Set(boxes.map((box) => workOf(box.nodes)));
  const legend = Object.entries(WORK).filter(([tone]) => present.has(tone));
  return { legend: legend.map(([tone, text]) => ({ tone, text })), of: (box) => ({ tone: workOf(box.nodes) }) };
}

const byAmount = (measure, format, unit) => (boxes) => {
  const whole = totalOf(NODES, measure).value;
  const amounts = new Map(boxes.map((box) => [box, totalOf(box.nodes, measure)]));
  const most = boxes.map((box) => amounts.get(box)).reduce((a, b) => (b.value > a.value ? b : a), totalOf([], measure));
  return {
    legend: [
      { heat: 0, text: "0" },
      { heat: 1, text: `${format(most)}${unit}` },
    ],
    of(box) {
      const amount = amounts.get(box);
      const share = amount.value ? ` · ${percent(amount.value, whole)}%` : "";
      const note = (amount.value || amount.partial) && `${format(amount)}${unit}${share}`;
      return { heat: Math.sqrt(percent(amount.value, most.value) / 100), note };
    },
  };
};

function findingsIn(box, findingsAt) {
  return [...new Set(box.nodes.flatMap((node) => findingsAt.get(node) ?? []))];
}

function byProblems() {
  const fault = sizeFault();
  const at = new Map(PROBLEMS_AT);
  for (const node of fault?.nodes ?? []) at.set(node, [fault, ...(at.get(node) ?? [])]);
  return {
    legend: at.size
      ? ["error", "warning"].map((tone) => ({ tone, text: tone }))
      : [{ tone: "move", text: "no node has one" }],
    of(box) {
      const found = at.size ? findingsIn(box, at) : [];
      if (!found.length) return { tone: "move" };
      return {
        tone: found.some((each) => each.tone === "error") ? "error" : "warning",
        note: counted(found.length, "problem"),
      };
    },
  };
}

const CHANGES = { added: "added", changed: "changed", removed: "follows a removed node", move: "the same" };

function byChange() {
  return {
    legend: Object.entries(CHANGES).map(([tone, text]) => ({ tone, text })),
    of(box) {
      const found = findingsIn(box, DIFFERENCES_AT);
      const tones = new Set(found.map((each) => each.tone));
      if (!found.length) return { tone: "move" };
      const isAllNew = box.nodes.every((node) => DIFFERENCES_AT.get(node)?.some((each) => each.tone === "added"));
      const tone = isAllNew ? "added" : tones.size === 1 && tones.has("removed") ? "removed" : "changed";
      return { tone, note: isAllNew ? "added" : counted(found.length, "change") };
    },
  };
}

const DECADES = 3;

function byDrift() {
  const worst = largest([...ERRORS.values()]);
  const heat = (error) => (error ? Math.max(0, 1 + Math.log10(error / worst) / DECADES) : 0);
  return {
    legend: [
      { heat: 0, text: worst ? `relative error ≤ ${asError(worst / 10 ** DECADES)}` : "no difference" },
      ...(worst ? [{ heat: 1, text: asError(worst) }] : []),
      { tone: "unmeasured", text: "not compared" },
    ],
    of(box) {
      const errors = box.nodes.filter((node) => ERRORS.has(node)).map((node) => ERRORS.get(node));
      if (!errors.length) return { tone: "unmeasured" };
      const starts = findingsIn(box, DIFFERENCES_AT).some((finding) => finding.tone === "warning");
      const note = `error ${errors.length > 1 ? "up to " : ""}${asError(largest(errors))}${starts ? " · drifts here" : ""}`;
      return { heat: heat(largest(errors)), note: largest(errors) ? note : "no difference" };
    },
  };
}

const OVERLAYS = { Changes: ["change", "Change", byChange], Drift: ["drift", "Drift", byDrift] };

// The first is the default.
export const SCHEMES = [
  ...(DATA.overlay ? [OVERLAYS[DATA.overlay.heading]] : []),
  ["work", "Kind of work", byWork],
  ["compute", "Compute", byAmount(COMPUTE.measure, asCount, ` ${COMPUTE.title}`)],
  ["weights", "Weight bytes", byAmount("weightBytes", asBytes, "")],
  ["traffic", "Memory traffic", byAmount("traffic", asBytes, "")],
  ["problems", "Problems", byProblems],
].map(([key, title, paint]) => ({ key, title, paint }));

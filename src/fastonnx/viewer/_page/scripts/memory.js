// The chart of activation memory. It is a slider over the nodes.

import { clamp, compare } from "./collections.js";
import { element, fill, find, shape, span } from "./dom.js";
import { figure } from "./figures.js";
import { asBytes, counted, exact, percent } from "./format.js";
import { bytesAt, liveAt, peak, valuesAt } from "./liveness.js";
import { NODES } from "./model.js";
import { inspect } from "./navigation.js";
import { referenceTo } from "./references.js";
import { watch } from "./state.js";

const PLOT = { left: 66, top: 8, bottom: 20 };
const MOST_LISTED = 4;
const chart = find("#memory-chart");
const cursor = shape("line", { class: "cursor", y1: PLOT.top });
let plot = { span: 1, tallest: [] };
let pointed = 0;

function drawChart() {
  const { width, height } = chart.getBoundingClientRect();
  const [across, floor, top] = [Math.max(1, width - PLOT.left - 1), height - PLOT.bottom, peak()];
  const yOf = (bytes) => floor - ((floor - PLOT.top) * percent(bytes, top.value)) / 100;

  // Where several nodes share a pixel, it shows the one with the most, so that no peak is lost.
  const columns = Math.min(NODES.length, Math.ceil(across));
  const tallest = [];
  for (let row = 0; row < NODES.length; row++) {
    const column = Math.floor((row * columns) / NODES.length);
    if (tallest[column] === undefined || bytesAt(row) > bytesAt(tallest[column])) tallest[column] = row;
  }
  plot = { span: across, tallest };
  const outline = tallest.map(
    (row, column) => `V${yOf(bytesAt(row))}H${PLOT.left + (across * (column + 1)) / columns}`,
  );
  const tick = (amount) => [
    shape("line", { class: "rule", x1: PLOT.left, x2: width, y1: yOf(amount.value), y2: yOf(amount.value) }),
    shape("text", { x: PLOT.left - 8, y: yOf(amount.value) + 4, "text-anchor": "end" }, asBytes(amount)),
  ];
  cursor.setAttribute("y2", floor);
  fill(
    chart,
    ...(top.value ? [{ value: 0n }, { ...top, value: top.value / 2n }, top] : [top]).flatMap(tick),
    shape("text", { x: PLOT.left, y: height - 4 }, "node 0"),
    shape("text", { x: width, y: height - 4, "text-anchor": "end" }, exact(NODES.length - 1)),
    shape("path", { class: "area", d: `M${PLOT.left} ${floor}${outline.join("")}V${floor}` }),
    cursor,
  );
  point(top.row);
}

function point(row) {
  pointed = clamp(row, 0, NODES.length - 1);
  const node = NODES[pointed];
  for (const end of ["x1", "x2"]) cursor.setAttribute(end, PLOT.left + (plot.span * (pointed + 0.5)) / NODES.length);
  const live = valuesAt(pointed).sort((a, b) => compare(figure(b.size).value, figure(a.size).value));
  const line = (...parts) => element("div", {}, ...parts);
  const isPeak = pointed === peak().row && !peak().partial;
  const where = `${isPeak ? "The peak, at" : "At"} node ${exact(pointed)} (${node.kind.operator})`;
  Object.assign(chart, { ariaValueNow: pointed, ariaValueText: `${where}: ${asBytes(liveAt(pointed))}` });
  fill(
    find("#memory-detail"),
    line(element("b", {}, where), element("b", { className: "number" }, asBytes(liveAt(pointed)))),
    line(referenceTo(node)),
    ...live.slice(0, MOST_LISTED).map((value) => line(referenceTo(value), span("number", asBytes(figure(value.size))))),
    live.length > MOST_LISTED && line(span("quiet", `and ${counted(live.length - MOST_LISTED, "more value")}`)),
  );
}

function pointAt(event) {
  const share = (event.clientX - chart.getBoundingClientRect().left - PLOT.left) / plot.span;
  point(plot.tallest[clamp(Math.floor(share * plot.tallest.length), 0, plot.tallest.length - 1)]);
}

function answerKey(event) {
  const page = Math.ceil(NODES.length / 20);
  const steps = { ArrowLeft: -1, ArrowRight: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity };
  if (event.key === "Enter") inspect(NODES[pointed]);
  else if (Object.hasOwn(steps, event.key)) point(pointed + steps[event.key]);
  else return;
  event.preventDefault();
}

export function startMemory() {
  if (!NODES.length) return;
  Object.assign(chart, { ariaValueMax: NODES.length - 1, onmousemove: pointAt, onkeydown: answerKey });
  chart.onclick = (event) => {
    pointAt(event);
    inspect(NODES[pointed]);
  };
  watch(["size"], drawChart);
  new ResizeObserver(drawChart).observe(chart); // It also fires once at the start.
}

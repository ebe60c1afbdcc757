// A view that is laid out, as SVG.

import { badgeWidth, STACK_DEPTH, widthOf } from "./captions.js";
import { workOf } from "./colours.js";
import { shape } from "./dom.js";

const MARGIN = 12;
const SHEETS = [STACK_DEPTH, STACK_DEPTH / 2];

const text = (role, x, y, content) => shape("text", { class: role, x, y }, content);
const rectangle = (role, x, y, width, height, rx = 7) => shape("rect", { class: role, x, y, width, height, rx });

// Each box gets its `element`, which has the `box` in turn, as the element of a net has its `net`.
export function draw(root, nets, paintOf) {
  const [frames, handles] = [[], []];
  const visit = (box) => {
    box.element = Object.assign(box.children ? frameTitle(box) : closedBox(box, paintOf(box)), { box });
    handles.push(box.element);
    for (const shift of box.children ? [...(box.times ? SHEETS : []), 0] : []) {
      frames.push(rectangle("frame", box.x + shift, box.y + shift, box.width, box.height, 10));
    }
    inReadingOrder(box).forEach(visit);
  };
  inReadingOrder(root).forEach(visit);
  const [width, height] = [root.width + 2 * MARGIN, root.height + 2 * MARGIN].map(Math.ceil);
  const viewBox = `${-MARGIN} ${-MARGIN} ${width} ${height}`;
  return shape("svg", { viewBox, class: "drawing", role: "group" }, ...frames, ...nets.map(line), ...handles);
}

const inReadingOrder = (frame) => (frame.ranks ?? []).flat().flatMap((vertex) => vertex.box ?? []);

function handle(box, classes, ...children) {
  const attributes = {
    class: `box ${classes}`,
    transform: `translate(${box.x.toFixed(1)} ${box.y.toFixed(1)})`,
    role: "button",
    tabindex: -1,
    "aria-label": [box.title, box.times, box.detail].filter(Boolean).join(", "),
  };
  if (["frame", "block", "stack"].includes(box.type)) attributes["aria-expanded"] = box.type === "frame";
  return shape("g", attributes, ...children);
}

const sign = (x, y, isOpen) => shape("path", { class: "sign", d: `M${x - 4} ${y}h8${isOpen ? "" : `m-4 -4v8`}` });

function badgeAt(box, x, middle) {
  if (!box.times) return [];
  const width = badgeWidth(box);
  return [rectangle("badge", x, middle - 10, width, 20, 10), text("times", x + width / 2, middle + 4.5, box.times)];
}

function frameTitle(box) {
  return handle(
    box,
    `open ${box.times ? workOf(box.block.nodes) : ""}`,
    rectangle("face", 3, 3, box.titleWidth + 4, 22),
    sign(14, 14, true),
    text("title", 24, 18.5, box.title),
    box.detail && text("detail", 32 + widthOf(box.title, "title"), 18.5, box.detail),
    ...badgeAt(box, 32 + widthOf(box.title, "title"), 15),
  );
}

function closedBox(box, { tone = "heat", heat }) {
  if (box.values) {
    const face = rectangle("face", 0, 0, box.width, box.height, box.height / 2);
    const lines = [text("end", box.width / 2, 15.5, box.title), text("label", box.width / 2, 28.5, box.detail)];
    return handle(box, `end ${box.type}`, face, ...lines);
  }
  const depth = box.times ? STACK_DEPTH : 0;
  const [width, height] = [box.width - depth, box.height - depth];
  const badge = box.times ? badgeWidth(box) : 0;
  const middle = (width - (badge ? badge + 8 : box.type === "block" ? 16 : 0)) / 2;
  const made = handle(
    box,
    `${box.type} ${tone}${box.nodes.every((node) => node.isAuxiliary) ? " auxiliary" : ""}`,
    ...(depth ? SHEETS : []).map((shift) => rectangle("sheet", shift, shift, width, height)),
    rectangle("face", 0, 0, width, height),
    text("title", middle, 17.5, box.title),
    box.detail && text("detail", middle, 32, box.detail),
    box.type === "block" && sign(width - 14, height / 2, false),
    ...badgeAt(box, width - badge - 8, height / 2),
  );
  if (heat !== undefined) made.style.setProperty("--heat", heat);
  return made;
}

function line(net) {
  const heads = net.heads.map(({ x, y }) => `M${x} ${y}l-3.2 -6h6.4z`).join("");
  const isFaint = net.values.every((value) => value.role !== "activation");
  net.element = shape(
    "g",
    { class: isFaint ? "net auxiliary" : "net" },
    shape("path", { class: "reach", d: net.path }),
    shape("path", { class: "line", d: net.path }),
    shape("path", { class: "head", d: heads }),
    net.text && text("label", net.label.x + 6, net.label.y + 9.5, net.text),
  );
  return Object.assign(net.element, { net });
}

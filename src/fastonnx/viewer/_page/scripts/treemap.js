// Weights and compute by module, as two treemaps that zoom together.

import { BLOCKS, ROOT } from "./blocks.js";
import { compare, entry, sumOf } from "./collections.js";
import { workOf } from "./colours.js";
import { button, element, fill, find, link, span } from "./dom.js";
import { sum } from "./figures.js";
import { filterNodes } from "./filters.js";
import { asBytes, asCount, counted, exact, isUnknown, percent } from "./format.js";
import { COMPUTE, NODES, totalOf } from "./model.js";
import { inspect, keyOf, numbered } from "./navigation.js";
import { squarify } from "./squarify.js";
import { get, set, watch } from "./state.js";

const LABEL_HEIGHT = 18;
const CHARACTER_WIDTH = 6.2;
const SMALLEST_TILE = 200; // In square pixels. What is smaller is drawn as one tile with the others of its kind.

const zoomed = () => numbered(BLOCKS, get("map")) ?? ROOT;
const contents = new WeakMap();

// A block's smaller blocks, and its own nodes by operator.
function contentsOf(block) {
  return entry(contents, block, () => [
    ...block.blocks.map((inner) => ({
      label: inner.kind === "repeat" ? `${inner.name} × ${exact(inner.blocks.length)}` : inner.name,
      block: inner,
    })),
    ...[...Map.groupBy(block.own, (node) => node.kind.operator)].map(([label, nodes]) => ({
      label,
      nodes,
      home: block,
    })),
  ]);
}

const nodesOf = (part) => part.nodes ?? part.block.nodes;

class Treemap {
  constructor(selector, title, measure, format) {
    Object.assign(this, { view: find(selector), title, measure, format });
  }

  draw() {
    const amount = totalOf(zoomed().nodes, this.measure);
    const hadFocus = this.view.contains(document.activeElement);
    this.view.previousElementSibling.textContent = `${this.title}: ${this.format(amount)}`;
    this.tiles = [];
    const box = { x: 0, y: 0, width: this.view.clientWidth, height: this.view.clientHeight };
    if (amount.value) this.divide(this.partsOf(zoomed()), box, zoomed(), true);
    fill(
      this.view,
      ...this.tiles,
      !amount.value && element("p", { className: "quiet" }, isUnknown(amount) ? "Unknown" : "None here"),
    );
    if (hadFocus) (this.view.querySelector("button") ?? find("#modules")).focus({ preventScroll: true });
  }

  // The largest first.
  partsOf(block) {
    const parts = contentsOf(block).map((part) => ({ ...part, amount: totalOf(nodesOf(part), this.measure) }));
    return parts.filter(({ amount }) => amount.value).sort((a, b) => compare(b.amount.value, a.amount.value));
  }

  // A block in which only one smaller block counts is that block, so one click passes both.
  passedThrough(part) {
    const inner = part.block && !part.isRest ? this.partsOf(part.block) : [];
    const isAllOne = inner.length > 0 && inner[0].amount.value * 1000n >= part.amount.value * 995n;
    if (!isAllOne) return { ...part, inner };
    if (!inner[0].block) return { ...part, inner: [] };
    return this.passedThrough({ ...part, block: inner[0].block, label: `${part.label}/${inner[0].label}` });
  }

  divide(parts, box, block, isTop) {
    const whole = sum(parts.map((part) => part.amount)).value;
    for (const part of parts)
      part.area = (Number((part.amount.value << 40n) / whole) / 2 ** 40) * box.width * box.height;
    const items = parts.filter((part) => part.area >= SMALLEST_TILE);
    const rest = parts.slice(items.length);
    const area = sumOf(rest, (part) => part.area);
    if (area >= SMALLEST_TILE) {
      const amount = sum(rest.map((part) => part.amount));
      items.push({ block, label: counted(rest.length, "small part"), area, amount, isRest: true });
    }
    squarify(
      items.sort((a, b) => b.area - a.area),
      box,
    );
    for (const item of items) this.place(this.passedThrough(item), isTop);
  }

  place(item, isTop) {
    const { x, y, width, height } = item.box;
    const isGroup = item.inner.length > 0 && width > 60 && height > 3 * LABEL_HEIGHT;
    const amount = this.format(item.amount);
    const fits = (text) => text.length * CHARACTER_WIDTH + 8 < width;
    const beside = fits(`${item.label}  ${amount}`) ? `  ${amount}` : "";
    const size = !isGroup && height > 2 * LABEL_HEIGHT && fits(amount) ? `\n${amount}` : beside;
    const tone = isGroup || item.isRest ? "group" : workOf(nodesOf(item));
    const tile = button(
      `tile ${tone}`,
      () => open(item),
      width > 28 && height >= LABEL_HEIGHT && span("", item.label + size),
    );
    const share = percent(item.amount.value, totalOf(NODES, this.measure).value);
    // The inner tiles are reached by keyboard through the outer ones.
    Object.assign(tile, { tabIndex: isTop ? 0 : -1, title: `${item.label}: ${amount}, ${share}% of the model` });
    Object.assign(tile.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    tile.ariaLabel = tile.title;
    this.tiles.push(tile);
    const inside = { x: x + 2, y: y + LABEL_HEIGHT, width: width - 4, height: height - LABEL_HEIGHT - 2 };
    if (isGroup) this.divide(item.inner, inside, item.block, false);
  }
}

function open({ block, nodes, home, inner }) {
  if (inner.length) return set({ map: block.id, chosen: keyOf(block) });
  const main = (nodes ?? block.nodes).filter((node) => !node.isAuxiliary);
  inspect(main.length === 1 ? main[0] : (block ?? home));
}

function drawCrumbs() {
  const crumbs = find("#modules h2 span");
  const hadFocus = crumbs.contains(document.activeElement);
  const crumb = (block) => link(`${block.name} /`, () => set({ map: block.parent ? block.id : null }));
  const { lineage, nodes, id } = zoomed();
  const last = id
    ? link(counted(nodes.length, "node"), () => filterNodes("block", id))
    : span("quiet", "click a tile to go in");
  fill(crumbs, ...(id ? lineage.map(crumb) : []), last);
  if (hadFocus) find("#modules").focus({ preventScroll: true });
}

export function startTreemaps() {
  const maps = [
    new Treemap("#weight-map", "Weights", "weightBytes", asBytes),
    new Treemap("#compute-map", COMPUTE.title, COMPUTE.measure, asCount),
  ];
  const draw = () => {
    drawCrumbs();
    for (const map of maps) map.draw();
  };
  watch(["map", "size"], draw);
  new ResizeObserver(draw).observe(find(".treemap")); // It also fires once at the start.
}

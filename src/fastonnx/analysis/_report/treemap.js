// Weights and compute by module, as two treemaps that zoom together.

const HUES = [217, 160, 32, 268, 350, 190, 85, 310, 52, 12];
const LABEL_HEIGHT = 17;
const CHARACTER_WIDTH = 6;
const SMALLEST_TILE = 100; // In square pixels. What is smaller is drawn as one tile with the others of its kind.

const newModule = (name, parent) => ({ name, parent, children: new Map(), nodes: [], isModule: true });

// A module's own nodes are its leaves, one for each operator.
function moduleTree() {
  const root = newModule("model", null);
  for (const node of NODES) {
    let module = root;
    root.nodes.push(node);
    for (const key of [...node.module.map((name) => `/${name}`), ` ${node.operator}`]) {
      if (!module.children.has(key)) {
        module.children.set(key, { ...newModule(key.slice(1), module), isModule: key[0] === "/" });
      }
      module = module.children.get(key);
      module.nodes.push(node);
    }
  }
  return root;
}

const MODULES = moduleTree();
const hues = new Map();
let zoomed = MODULES;

const lineage = (module) => (module ? [...lineage(module.parent), module] : []);

// Like parts of repeated layers get the same colour, in both maps.
function hueOf(module) {
  const kind = (module.isModule || module.parent === MODULES ? module : module.parent).name.replace(/\d+/g, "");
  if (!hues.has(kind)) hues.set(kind, HUES[hues.size % HUES.length]);
  return hues.get(kind);
}

// Lays out items, the largest first, in strips along the shorter side, keeping each tile as square as it can.
function squarify(items, { x, y, width, height }) {
  let left = items.reduce((total, item) => total + item.area, 0);
  for (let start = 0; start < items.length;) {
    const side = Math.min(width, height);
    const scale = (width * height) / left;
    let end = start,
      area = 0,
      best = Infinity;
    for (; end < items.length; end++) {
      const squared = (((area + items[end].area) * scale) / side) ** 2;
      const worst = Math.max((items[start].area * scale) / squared, squared / (items[end].area * scale));
      if (worst > best) break;
      best = worst;
      area += items[end].area;
    }
    const thickness = (area * scale) / side;
    let along = 0;
    for (const item of items.slice(start, end)) {
      const length = (side * item.area) / area;
      item.box =
        width >= height
          ? { x, y: y + along, width: thickness, height: length }
          : { x: x + along, y, width: length, height: thickness };
      along += length;
    }
    if (width >= height) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
    [start, left] = [end, left - area];
  }
}

class Treemap {
  constructor(selector) {
    this.view = find(selector);
    this.view.onmousemove = (event) => showTip(event, this.describe(event.target.item));
    this.view.onmouseleave = (event) => showTip(event, "");
    this.view.onclick = (event) => {
      showTip(event, "");
      if (event.target.item) openModule(event.target.item.module);
    };
  }

  draw(title, measure, format) {
    Object.assign(this, { measure, format, whole: sum(NODES.map(measure)), tiles: document.createDocumentFragment() });
    const value = sum(zoomed.nodes.map(measure));
    this.view.previousElementSibling.textContent = `${title}: ${format(value)}`;
    if (value > 0n)
      this.fill(zoomed, value, { x: 0, y: 0, width: this.view.clientWidth, height: this.view.clientHeight });
    else this.tiles.append(element("p", { className: "quiet" }, "None here"));
    this.view.replaceChildren(this.tiles);
  }

  parts(module) {
    const parts = [...module.children.values()].map((child) => ({
      module: child,
      label: child.name,
      value: sum(child.nodes.map(this.measure)),
    }));
    return parts.filter((part) => part.value > 0n).sort((a, b) => compare(b.value, a.value));
  }

  fill(module, value, box) {
    const parts = this.parts(module);
    for (const part of parts) part.area = (Number((part.value << 40n) / value) / 2 ** 40) * box.width * box.height;
    const items = parts.filter((part) => part.area >= SMALLEST_TILE);
    const rest = parts.slice(items.length);
    const area = rest.reduce((total, part) => total + part.area, 0);
    if (area >= SMALLEST_TILE) {
      const label = counted(rest.length, "small part");
      items.push({ module, label, area, value: sum(rest.map((part) => part.value)), isRest: true });
    }
    squarify(
      items.sort((a, b) => b.area - a.area),
      box,
    );
    for (const item of items) this.place(item);
  }

  place(item) {
    const { x, y, width, height } = item.box;
    let parts = item.isRest ? [] : this.parts(item.module);
    // A module that is nearly all one part is drawn as that part, or with no parts if that is an operator.
    while (parts.length && parts[0].value * 100n >= item.value * 90n) {
      if (parts.length > 1 && parts[0].module.isModule) break;
      if (parts[0].module.isModule)
        Object.assign(item, { module: parts[0].module, label: `${item.label}/${parts[0].label}` });
      parts = this.parts(parts[0].module);
    }
    const isGroup = parts.length > 0 && width > 14 && height > 14;
    const hasLabel = width > 28 && height > (isGroup ? 3 * LABEL_HEIGHT : LABEL_HEIGHT - 2);
    const amount = this.format(item.value);
    const fits = (text) => text.length * CHARACTER_WIDTH + 8 < width;
    const beside = fits(`${item.label}  ${amount}`) ? `  ${amount}` : "";
    const size = !isGroup && height > 2 * LABEL_HEIGHT && fits(amount) ? `\n${amount}` : beside;
    const tile = element("div", { className: isGroup || item.isRest ? "tile group" : "tile", item });
    tile.textContent = hasLabel ? item.label + size : "";
    tile.style.cssText = `left:${x}px;top:${y}px;width:${width}px;height:${height}px;padding-inline:${hasLabel ? 3 : 0}px`;
    if (!isGroup && !item.isRest) tile.style.setProperty("--hue", hueOf(item.module));
    this.tiles.append(tile);
    if (isGroup) {
      const edge = hasLabel ? 2 : 0,
        top = hasLabel ? LABEL_HEIGHT : 0;
      this.fill(item.module, item.value, {
        x: x + edge,
        y: y + top,
        width: width - 2 * edge,
        height: height - top - edge,
      });
    }
  }

  describe(item) {
    if (!item) return "";
    const path = [
      ...lineage(item.module)
        .slice(1)
        .map((module) => module.name),
      ...(item.isRest ? [item.label] : []),
    ];
    return `${path.join(" / ")}\n${this.format(item.value)} (${exact(item.value)}), ${percent(item.value, this.whole)}% of the model`;
  }
}

const weightMap = new Treemap("#weight-map");
const computeMap = new Treemap("#compute-map");

const showModuleNodes = (module) =>
  selectNodes(
    lineage(module)
      .map((each) => each.name)
      .join("/"),
    module.nodes,
  );

// A click goes one level towards the tile, and from the last level to the table.
function openModule(module) {
  const next = lineage(module).find((each) => each.parent === zoomed);
  if (!next?.isModule) return showModuleNodes(module);
  zoomed = next;
  drawTreemaps();
}

function drawTreemaps() {
  const crumb = (module) =>
    link(`${module.name} /`, () => {
      zoomed = module;
      drawTreemaps();
    });
  const nodes = link(counted(zoomed.nodes.length, "node"), () => showModuleNodes(zoomed));
  const hint = element("span", { className: "quiet" }, "click a tile to go in");
  find("#crumbs").replaceChildren(...lineage(zoomed).map(crumb), zoomed === MODULES ? hint : nodes);
  weightMap.draw("Weights", (node) => node.weightBytes, asBytes);
  drawComputeMap();
}

function drawComputeMap() {
  if (NODES.some((node) => node.macs)) computeMap.draw("MACs", (node) => node.macs, asCount);
  else computeMap.draw("FLOPs", (node) => node.flops, asCount);
}

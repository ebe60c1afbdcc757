// The graph's section: it draws the view, and answers the pointer and the keys.

import { isBlock, ROOT } from "./blocks.js";
import { boxesOf, leavesOf } from "./boxes.js";
import { caption, label } from "./captions.js";
import { SCHEMES } from "./colours.js";
import { element, fill, find, link, span } from "./dom.js";
import { draw } from "./drawing.js";
import { DIFFERENCES_AT, PROBLEMS_AT } from "./findings.js";
import { layOut } from "./layout.js";
import {
  choose,
  chosen,
  closeBlock,
  currentView,
  enterBlock,
  isNode,
  keyOf,
  nodeBeside,
  openBlock,
} from "./navigation.js";
import { connect } from "./nets.js";
import { save } from "./saving.js";
import { get, set, watch } from "./state.js";
import { bringIntoView, fitToRead, fitWhole, keepScale, stage, zoom } from "./viewport.js";

const ZOOM_STEP = 1.25;
let scene = null;

const scheme = () => SCHEMES.find(({ key }) => key === get("colour")) ?? SCHEMES[0];

function redraw(changed) {
  const view = currentView();
  const root = boxesOf(view);
  const closed = leavesOf(root);
  const colours = scheme().paint(closed);
  const paints = new Map(closed.map((box) => [box, colours.of(box)]));
  const nets = connect(root, view);
  caption(root, (box) => paints.get(box)?.note);
  label(nets);
  layOut(root, nets);

  const hadFocus = stage.contains(document.activeElement) || find("#crumbs").contains(document.activeElement);
  const drawing = draw(root, nets, (box) => paints.get(box) ?? {});
  const { scrollLeft, scrollTop } = stage;
  stage.replaceChildren(drawing);
  scene = { view, nets, drawing, boxes: [...drawing.querySelectorAll(".box")].map((each) => each.box) };
  drawControls(view, colours.legend);
  const isAnotherView = !changed || ["at", "open", "all"].some((topic) => changed.has(topic));
  if (isAnotherView) fitToRead(closed.toSorted((a, b) => b.bulk - a.bulk)[0]);
  else keepScale();
  if (!changed?.has("at") && changed) stage.scrollTo(isAnotherView ? stage.scrollLeft : scrollLeft, scrollTop);
  markChosen(isAnotherView);
  if (hadFocus) focusGraph();
}

function drawControls({ scope, showsAll }, legend) {
  const crumbs = scope.lineage.filter((block) => block === scope || !(block.kind === "repeat" || block.isWrapper));
  const crumb = (block) => (block === scope ? span("here", block.name) : link(block.name, () => enterBlock(block)));
  fill(find("#crumbs"), ...(scope === ROOT ? [] : crumbs.map(crumb)));
  const key = ({ tone = "heat", heat = 0, text }) => {
    const swatch = span(`swatch ${tone}`);
    swatch.style.setProperty("--heat", heat);
    return span("key", swatch, text);
  };
  fill(find("#legend"), ...legend.map(key));
  find("#colour").value = scheme().key;
  find("#all").checked = showsAll;
}

function boxOf(thing) {
  const { boxes } = scene;
  if (isBlock(thing)) return boxes.find((box) => box.key === keyOf(thing) || (box.node && box.block === thing));
  const node = isNode(thing) ? thing : nodeBeside(thing);
  return boxes.find((box) => box.values?.includes(thing)) ?? boxes.find((box) => box.nodes?.includes(node));
}

function markChosen(shouldScroll) {
  const thing = chosen();
  const box = thing && boxOf(thing);
  for (const each of scene.boxes) each.element.ariaCurrent = each === box ? "true" : null;
  for (const net of scene.nets) {
    const touches = net.source === box || net.targets.includes(box);
    net.element.classList.toggle("lit", thing?.readers ? net.values.includes(thing) : touches);
  }
  makeCurrent(box ?? scene.current ?? scene.boxes[0]);
  if (box && shouldScroll) bringIntoView(box);
}

// The graph is one stop for the Tab key, and the arrow keys move within it.
function makeCurrent(box) {
  scene.current?.element.setAttribute("tabindex", -1);
  box?.element.setAttribute("tabindex", 0);
  scene.current = box;
}

export const focusGraph = () => scene.current?.element.focus({ preventScroll: true });

// The member that has something to show, if one has.
function firstOf({ members }) {
  const marked = scheme().key === "problems" ? PROBLEMS_AT : DIFFERENCES_AT;
  return (marked.size && members.find((member) => member.nodes.some((node) => marked.has(node)))) || members[0];
}

function activate(box, asOwnView) {
  const block = box.type === "stack" ? firstOf(box) : box.block;
  if (box.values || box.node) choose(box.node ?? box.values[0]);
  else if (box.type === "bundle") choose(block);
  else if (asOwnView) enterBlock(block);
  else (box.children ? closeBlock : openBlock)(block);
}

stage.addEventListener("click", (event) => {
  const { box, net } = event.target.closest(".box, .net") ?? {};
  if (box) activate(box, event.shiftKey);
  else if (net) choose(net.values[0]);
});

// Up and down follow the lines, to the nearest box. Left and right go through all boxes in reading order.
function neighbour(box, key) {
  const { boxes, nets } = scene;
  const step = key === "ArrowDown" || key === "ArrowRight" ? 1 : -1;
  const joined = {
    ArrowDown: nets.filter((net) => net.source === box).flatMap((net) => net.targets),
    ArrowUp: nets.filter((net) => net.targets.includes(box)).map((net) => net.source),
  }[key];
  const distance = (other) => Math.hypot(other.x + other.width / 2 - box.x - box.width / 2, other.y - box.y);
  return joined?.sort((a, b) => distance(a) - distance(b))[0] ?? boxes[boxes.indexOf(box) + step] ?? box;
}

const ZOOMS = { "+": () => zoom(ZOOM_STEP), "=": () => zoom(ZOOM_STEP), "-": () => zoom(1 / ZOOM_STEP), 0: fitWhole };

stage.addEventListener("keydown", (event) => {
  const { box } = event.target;
  if (!box || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key.startsWith("Arrow")) {
    makeCurrent(neighbour(box, event.key));
    scene.current.element.scrollIntoView({ block: "nearest", inline: "nearest" });
    focusGraph();
  } else if (event.key === "Enter" || event.key === " ") activate(box, event.shiftKey);
  else if (event.key === "Backspace" && (box.parent.parent || scene.view.scope.parent)) leave(box.parent);
  else if (Object.hasOwn(ZOOMS, event.key)) ZOOMS[event.key]();
  else return;
  event.preventDefault();
});

function leave(frame) {
  if (frame.parent) closeBlock(frame.block);
  else enterBlock(frame.block.parent.lineage.findLast((block) => !(block.kind === "repeat" || block.isWrapper)));
}

export function startGraph() {
  find("#colour").append(...SCHEMES.map(({ key, title }) => element("option", { value: key }, title)));
  find("#colour").onchange = (event) => set({ colour: event.target.value });
  find("#all").onchange = (event) => set({ all: event.target.checked ? "1" : null });
  find("#zoom-in").onclick = ZOOMS["+"];
  find("#zoom-out").onclick = ZOOMS["-"];
  find("#fit").onclick = fitWhole;
  find("#save").onclick = () => save(scene.drawing, `${find("h1").textContent}-${scene.view.scope.name}`);
  watch(["at", "open", "all", "colour", "size", "chosen"], (changed) => {
    const isBundled = chosen()?.isAuxiliary && boxOf(chosen())?.type === "bundle";
    if (changed.size > 1 || !changed.has("chosen") || isBundled) redraw(changed);
    if (changed.has("chosen")) markChosen(true);
  });
  redraw();
}

// What each box and line says, and how much room that takes.

import { entry } from "./collections.js";
import { asCount, counted, exact, shapeFormula } from "./format.js";
import { COMPUTE, totalOf } from "./model.js";

const LONGEST = 60;
const FONTS = { title: "600 13px", detail: "11px", end: "12px", label: "10.5px" };
const FAMILY = getComputedStyle(document.body).fontFamily;
const ruler = document.createElement("canvas").getContext("2d");
const widths = new Map();

export const STACK_DEPTH = 8;

export function widthOf(text, role) {
  return entry(widths, `${role} ${text}`, () => {
    ruler.font = `${FONTS[role]} ${FAMILY}`;
    return Math.ceil(ruler.measureText(text).width);
  });
}

export const badgeWidth = (box) => widthOf(box.times, "title") + 14;

// The panel has the whole text. The end of a name tells it from the others, and the start of anything else.
const head = (text) => (text.length > LONGEST ? `${[...text].slice(0, LONGEST - 1).join("")}…` : text);
const tail = (text) => (text.length > LONGEST ? `…${[...text].slice(1 - LONGEST).join("")}` : text);
const titleOf = (name) => name.replace(/(?<=\d)-(?=\d)/, "–").replace(" .. ", " … ");

// Whether its elements say more than its shape.
const isSmall = ({ contents }) => contents?.length <= 24;

function nodeDetail(node) {
  if (node.isAuxiliary) return node.writes[0]?.type.contents ?? "";
  const fixed = node.reads.filter((value) => value?.role === "weight");
  const weight = fixed.find((value) => value.type.formulas?.length && !isSmall(value.type));
  return weight ? shapeFormula(weight.type) : (fixed.length === 1 && fixed[0].type.contents) || "";
}

function blockDetail(nodes) {
  const main = nodes.length < 40 ? nodes.filter((node) => !node.isAuxiliary) : nodes;
  const [parameters, compute] = [totalOf(nodes, "parameters"), totalOf(nodes, COMPUTE.measure)];
  const facts = [
    parameters.value >= 100n && `${asCount(parameters)} params`,
    compute.value > 0n && `${asCount(compute)} ${COMPUTE.title}`,
  ].filter(Boolean);
  if (main.length && main.length <= 3 && facts.length < 2) return main.map((node) => node.kind.operator).join(" · ");
  return (facts.length < 2 ? [counted(nodes.length, "node"), ...facts] : facts).join(" · ");
}

function stackName({ block, members }) {
  if (members.length === block.blocks.length) return block.name;
  const [from, to] = [members[0], members.at(-1)].map((member) => member.name.match(/^(.*?)(\d+)(\D*)$/));
  return from && to && from[1] === to[1] && from[2] !== to[2] ? `${from[1]}${from[2]}-${to[2]}${from[3]}` : block.name;
}

function shapesOf(values) {
  const shapes = new Set(values.map((value) => shapeFormula(value.type)));
  return head([...shapes][0]) + (shapes.size > 1 ? `, and ${exact(values.length - 1)} more` : "");
}

const TEXTS = {
  node({ node, block }) {
    const [operator, detail] = [node.kind.operator, nodeDetail(node)];
    return block ? [block.name, [operator, detail].filter(Boolean).join(" · ")] : [operator, detail];
  },
  block: ({ block, nodes }) => [titleOf(block.name), blockDetail(nodes)],
  stack: (box) => [titleOf(stackName(box)), blockDetail(box.nodes), `× ${exact(box.members.length)}`],
  bundle: ({ nodes }) => ["constants and shapes", counted(nodes.length, "node")],
  frame({ block, times }) {
    const members = block.isMember && !times ? block.parent.blocks : null;
    const place = members ? `${exact(members.indexOf(block) + 1)} of ${exact(members.length)}` : "";
    return [titleOf(block.name), place, times];
  },
  input: ({ name, values }) => [name + (values.length > 1 ? ` × ${exact(values.length)}` : ""), shapesOf(values)],
};
TEXTS.output = TEXTS.input;

// `note` gives a box's second line, where the colours stand for something that it should say.
export function caption(box, note) {
  const [title, detail, times = ""] = TEXTS[box.type](box);
  Object.assign(box, { title: tail(title), detail: head((!box.children && note(box)) || detail), times });
  const nodes = box.nodes ?? box.block.nodes;
  box.bulk = 1 + nodes.length + Number(totalOf(nodes, "parameters").value);
  if (box.children) {
    box.titleWidth = widthOf(box.title, "title") + (times ? badgeWidth(box) : widthOf(box.detail, "detail")) + 30;
    for (const child of box.children) caption(child, note);
  } else if (box.values) {
    Object.assign(box, { width: Math.max(widthOf(box.title, "end"), widthOf(box.detail, "label")) + 30, height: 36 });
  } else {
    const text = Math.max(widthOf(box.title, "title"), widthOf(box.detail, "detail"));
    const extra = times ? badgeWidth(box) + 8 + STACK_DEPTH : box.type === "block" ? 18 : 0;
    box.width = Math.max(64, text + 24 + extra);
    box.height = (box.detail ? 40 : 26) + (times ? STACK_DEPTH : 0);
  }
}

// A line needs no label if its shape is written beside it already, or if a node passes on the shape that it was given.
export function label(nets) {
  const written = new Map();
  for (const net of nets) {
    const { node, values: isInput } = net.source;
    const given = node?.reads.filter((value) => value?.role === "activation") ?? [];
    const known = entry(written, net.source, () => new Set(given.map((value) => shapesOf([value]))));
    const text = shapesOf(net.values);
    const isShown = isInput || net.targets.every((target) => target.values) || node?.writes[0]?.type.contents;
    net.text = isShown || known.has(text) ? "" : text;
    net.labelWidth = net.text ? widthOf(net.text, "label") + 6 : 0;
    known.add(net.text);
  }
}

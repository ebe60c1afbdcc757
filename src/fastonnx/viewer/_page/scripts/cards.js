// The totals, and what they rest on.

import { DATA } from "./data.js";
import { fill, find, link } from "./dom.js";
import { figure, sum } from "./figures.js";
import { filterNodes } from "./filters.js";
import { sizeFault } from "./findings.js";
import { asBytes, counted, DATA_DECIDES, exact, isUnknown, scaled } from "./format.js";
import { peak } from "./liveness.js";
import { inspect } from "./navigation.js";
import { watch } from "./state.js";

function total(name) {
  const amount = figure(DATA.totals[name]);
  return { ...amount, partial: amount.partial || DATA.incomplete.includes(name) };
}

function qualifier({ partial, guessed }, mayBeLess) {
  if (guessed) return "~";
  if (partial && mayBeLess) return "roughly";
  return partial ? "at least" : mayBeLess ? "at most" : "";
}

function drawCard(id, amount, unit, fault) {
  const card = find(`#${id}`);
  const isKnown = !isUnknown(amount);
  const doubt = fault ? "of no real run" : amount.guessed ? "rests on a guess" : "";
  card.querySelector(".qualifier").textContent = isKnown ? qualifier(amount, DATA_DECIDES && id !== "parameters") : "";
  card.querySelector("strong").textContent = isKnown ? scaled(amount.value, unit) : "?";
  card.querySelector(".exact").textContent = isKnown ? (amount.value < 1000n ? "" : exact(amount.value)) : "unknown";
  card.querySelector(".doubt").textContent = doubt;
  card.classList.toggle("void", Boolean(fault));
}

function drawCards() {
  const fault = sizeFault();
  const [read, written] = [total("bytes_read"), total("bytes_written")];
  drawCard("parameters", total("parameters"), "", null);
  drawCard("macs", total("macs"), "", fault);
  drawCard("flops", total("flops"), "", fault);
  drawCard("traffic", sum([read, written]), "B", fault);
  drawCard("peak", peak(), "B", fault);
  find("#parameters .note").textContent = `stored in ${asBytes(total("weight_bytes"))}`;
  find("#traffic .note").textContent = `${asBytes(read)} read, ${asBytes(written)} written`;

  const node = fault?.nodes[0];
  const text = fault && `The model cannot run at these sizes: ${fault.text}. `;
  fill(
    Object.assign(find("#impossible"), { hidden: !fault }),
    text,
    node && link("Show the node", () => inspect(node)),
  );
  drawVerdict(fault);
}

function drawVerdict(fault) {
  const count = (severity) => DATA.problems.filter(([tone]) => tone === severity).length;
  const [tone, text] = [
    count("error") && ["error", counted(count("error"), "error")],
    fault && ["error", "cannot run at these sizes"],
    count("warning") && ["warning", `valid, ${counted(count("warning"), "warning")}`],
    ["good", "valid"],
  ].find(Boolean);
  Object.assign(find("#verdict"), { className: `badge ${tone}`, textContent: text });
}

export function startCards() {
  find("#uncosted")?.addEventListener("click", () => filterNodes("uncosted", 0));
  watch(["size"], drawCards);
  drawCards();
}

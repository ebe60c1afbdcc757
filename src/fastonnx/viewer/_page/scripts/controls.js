// The sizes, the theme and the links to the sections.

import { element, fill, find, jumpTo, span } from "./dom.js";
import { DIMS } from "./figures.js";
import { get, set, watch } from "./state.js";

const MOST_IN_VIEW = 6;
const inputs = new Map();

function sizeControl(dim) {
  const input = element("input", { inputMode: "numeric", autocomplete: "off", spellcheck: false });
  const choose = (text) => set({ [`size.${dim.name}`]: text });
  input.oninput = () => choose(input.value);
  input.onkeydown = (event) => {
    if (dim.value === null || !["ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    choose(String(event.key === "ArrowUp" ? dim.value * 2n || 1n : dim.value / 2n));
  };
  inputs.set(dim, input);
  const title = `${dim.origin}. The up and down keys double and halve it.`;
  return element("label", { title }, span("name", dim.name), input, !dim.isInput && span("origin", dim.origin));
}

function showSizes() {
  const isMistyped = (dim) => dim.value === null && get(`size.${dim.name}`) !== null;
  for (const [dim, input] of inputs) {
    if (input.value !== dim.text) input.value = dim.text;
    input.ariaInvalid = String(isMistyped(dim));
    input.parentElement.classList.toggle("guess", dim.isGuess);
  }
  const [wrong] = DIMS.filter(isMistyped);
  const problem = wrong?.text.trim() ? `“${wrong.text}” is not a size for ${wrong.name}` : `${wrong?.name} has no size`;
  Object.assign(find("#mistyped"), {
    hidden: !wrong,
    textContent: wrong ? `${problem}. Type a whole number, such as 8000.` : "",
  });
  find("#examples").hidden = !DIMS.some((dim) => dim.isInput && !dim.isChosen && dim.leader === null);
  const isGuessing = DIMS.some((dim) => dim.isGuess);
  find("#computed").classList.toggle("warning", isGuessing);
  find("#computed p").textContent = isGuessing
    ? "Only a run can tell these sizes. Figures marked ~ rest on a guess: type the real size, or measure it with --inputs FILE.npz."
    : "These sizes depend on the data, and are as measured or typed.";
}

function startSizes() {
  const computed = DIMS.filter((dim) => !dim.isInput).map(sizeControl);
  find("#dims").prepend(...DIMS.filter((dim) => dim.isInput).map(sizeControl));
  const rest = computed.splice(MOST_IN_VIEW);
  const more = rest.length > 0 && element("details", {}, element("summary", {}, `and ${rest.length} more`), ...rest);
  fill(find("#computed div"), ...computed, more);
  find("#computed").hidden = !computed.length;
  watch(["size"], showSizes);
  showSizes();
}

function startTheme() {
  const { style } = document.documentElement;
  const apply = () => {
    style.colorScheme = ["light", "dark"].includes(get("theme")) ? get("theme") : "";
  };
  find("#theme").onclick = () => {
    const isDark = style.colorScheme
      ? style.colorScheme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    set({ theme: isDark ? "light" : "dark" });
  };
  watch(["theme"], apply);
  apply();
}

export function startControls() {
  startSizes();
  startTheme();
  // The address holds the view, so a link to a section must leave it alone.
  for (const link of document.querySelectorAll("a[href^='#']")) {
    link.onclick = (event) => {
      event.preventDefault();
      jumpTo(find(link.getAttribute("href")));
    };
  }
  // Whatever takes focus is scrolled clear of the bar, however many lines that has.
  const bar = find(".bar");
  new ResizeObserver(() => document.documentElement.style.setProperty("--bar", `${bar.offsetHeight}px`)).observe(bar);
}

// The controls, and drawing the page again when they change.

const sizes = DATA.dims.map((dim) => BigInt(dim.size));

function redraw() {
  const possible = evaluateFigures(sizes);
  const warning = "At these sizes an axis would be negative or a divisor zero: those nodes cannot run.";
  Object.assign(find("#impossible"), { hidden: possible, textContent: warning });
  measureMemory();
  for (const draw of [drawCards, drawComputeMap, drawMemory, drawOperators, drawFusion]) draw();
  nodeGrid.update();
}

function dimensionControl(dim, position) {
  const input = element("input", { value: dim.size, inputMode: "numeric", autocomplete: "off", spellcheck: false });
  input.oninput = () => {
    const digits = input.value.trim().replace(/(?<=\d)[,_ ](?=\d{3}(?!\d))/g, "");
    const valid = /^\d{1,19}$/.test(digits);
    input.setAttribute("aria-invalid", !valid);
    if (!valid) return;
    sizes[position] = BigInt(digits);
    redraw();
  };
  input.onkeydown = (event) => {
    const size = sizes[position];
    const next = { ArrowUp: size * 2n || 1n, ArrowDown: size / 2n }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    input.value = next;
    input.oninput();
  };
  const title = `${dim.origin}. The up and down keys double and halve it.`;
  return element("label", { title }, element("span", { className: "name" }, dim.name), input);
}

DATA.dims.forEach((dim, position) =>
  find(dim.isInput ? "#dims" : "#other-dims div").append(dimensionControl(dim, position)),
);
if (DATA.dims.some((dim) => dim.isInput && !dim.isGiven)) {
  find("#dims").append(element("span", { className: "quiet" }, "example sizes: type your own"));
}
const computed = DATA.dims.filter((dim) => !dim.isInput).length;
find("#other-dims").hidden = !computed;
find("#other-dims summary").textContent =
  `The figures also depend on ${counted(computed, "size")} that only a run can tell. Open this to set what they assume.`;

find("#theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};

redraw();
drawPlan();
// It also fires once at the start.
new ResizeObserver(() => {
  drawTreemaps();
  drawMemory();
}).observe(find(".treemap"));

// Tables that can be sorted and searched. Only the rows in view exist, so their length does not matter.

const ROW_HEIGHT = 28; // As --row in the style.
const ROWS_DRAWN = 40;

class Grid {
  // A column has a title, a width, `value` to sort by, and `cell` to show it. `words` gives an item's searchable text.
  constructor(section, items, noun, columns, words) {
    Object.assign(this, { items, noun, columns, words, selected: items, order: null });
    this.search = section.querySelector("input");
    this.search.oninput = () => this.restart();
    this.status = section.querySelector(".toolbar").appendChild(element("output"));
    this.head = element("div", { className: "head", role: "row" }, ...columns.map((column) => this.header(column)));
    this.rows = element("div", { className: "rows", role: "rowgroup" });
    this.view = section.querySelector(".grid");
    this.view.style.setProperty("--columns", columns.map((column) => column.width).join(" "));
    this.view.append(this.head, this.rows);
    this.view.onscroll = () => this.draw();
  }

  header(column) {
    const button = element("button", { type: "button", role: "columnheader" }, column.title);
    button.classList.toggle("number", Boolean(column.isNumber));
    button.onclick = () => {
      const descending = this.order?.column === column ? !this.order.descending : Boolean(column.largestFirst);
      this.order = { column, descending };
      for (const other of this.head.children) other.removeAttribute("aria-sort");
      button.setAttribute("aria-sort", descending ? "descending" : "ascending");
      this.restart();
    };
    return button;
  }

  restart() {
    this.view.scrollTop = 0;
    this.update();
  }

  update() {
    const wanted = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (item) => {
      const text = this.words(item).toLowerCase();
      return wanted.every((word) => text.includes(word));
    };
    this.shown = wanted.length ? this.selected.filter(matches) : this.selected;
    if (this.order) {
      const { column, descending } = this.order;
      const keyed = this.shown.map((item) => [column.value(item), item]);
      keyed.sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b)));
      this.shown = keyed.map(([, item]) => item);
    }
    const all = counted(this.items.length, this.noun);
    this.status.textContent = this.shown.length === this.items.length ? all : `${exact(this.shown.length)} of ${all}`;
    this.rows.style.height = `${this.shown.length * ROW_HEIGHT}px`;
    this.draw();
  }

  draw() {
    const first = Math.max(
      0,
      Math.min(Math.floor(this.view.scrollTop / ROW_HEIGHT) - 8, this.shown.length - ROWS_DRAWN),
    );
    const row = (item) =>
      element("div", { role: "row" }, ...this.columns.map((c) => Object.assign(c.cell(item), { role: "cell" })));
    this.rows.style.paddingTop = `${first * ROW_HEIGHT}px`;
    this.rows.replaceChildren(...this.shown.slice(first, first + ROWS_DRAWN).map(row));
  }
}

function textColumn(title, width, value, className = "") {
  return { title, width, value, cell: (item) => element("span", { className, title: value(item) }, value(item)) };
}

function numberColumn(title, value, format) {
  const cell = (item) => {
    const number = value(item);
    const className = number === null ? "number warning" : number ? "number" : "number quiet";
    return element("span", { className, title: typeof number === "number" ? number : exact(number) }, format(number));
  };
  return { title, width: "84px", value, cell, isNumber: true, largestFirst: true };
}

const nameColumn = (title, value) => ({ title, width: "minmax(0, 3fr)", value, cell: (item) => tail(value(item)) });

const nodeGrid = new Grid(
  find("#nodes"),
  NODES,
  "node",
  [
    { ...numberColumn("#", (node) => node.row, String), width: "64px", largestFirst: false },
    nameColumn("Name", (node) => node.name),
    textColumn("Operator", "minmax(0, 1.2fr)", (node) => node.operator),
    textColumn("Outputs", "minmax(0, 1.7fr)", (node) => node.outputText, "name"),
    numberColumn("Weights", (node) => node.weightBytes, asBytes),
    numberColumn("MACs", (node) => node.macs, asCount),
    numberColumn("FLOPs", (node) => node.flops, asCount),
    numberColumn("Read", (node) => node.bytesRead, asBytes),
    numberColumn("Written", (node) => node.bytesWritten, asBytes),
    numberColumn("Live", (node) => node.liveBytes, asBytes),
    ...(NODES.some((node) => node.problem)
      ? [textColumn("Not costed because", "minmax(0, 2fr)", (node) => node.problem ?? "", "warning")]
      : []),
  ],
  (node) => [node.name, node.operator, node.category, node.module.join("/"), node.outputText, node.problem].join(" "),
);

// Narrows the table to some nodes, until the reader clears the label.
function selectNodes(label, nodes) {
  Object.assign(find("#selection"), { hidden: !label, textContent: `${label} ✕` });
  nodeGrid.selected = nodes;
  nodeGrid.search.value = "";
  nodeGrid.restart();
  find("#nodes").scrollIntoView();
}

find("#selection").onclick = () => selectNodes("", NODES);
find("#uncosted")?.addEventListener("click", () =>
  selectNodes(
    "not costed",
    NODES.filter((node) => node.problem),
  ),
);

if (DATA.weights) {
  const isPlain = (value) => value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e6);
  const asValue = (value) =>
    value === null ? "" : isPlain(value) ? String(Number(value.toPrecision(4))) : value.toExponential(2);
  new Grid(
    find("#weights"),
    DATA.weights,
    "tensor",
    [
      nameColumn("Name", (tensor) => tensor[0]),
      textColumn("Type", "minmax(0, 1.4fr)", (tensor) => tensor[1], "name"),
      numberColumn("Size", (tensor) => BigInt(tensor[2]), asBytes),
      numberColumn("Minimum", (tensor) => tensor[3], asValue),
      numberColumn("Maximum", (tensor) => tensor[4], asValue),
      numberColumn("Mean", (tensor) => tensor[5], asValue),
      numberColumn(
        "Zeros",
        (tensor) => tensor[6],
        (share) => (share === null ? "" : `${(100 * share).toFixed(1)}%`),
      ),
      { ...textColumn("Remarks", "minmax(0, 2fr)", (tensor) => tensor[7], "warning"), largestFirst: true },
    ],
    (tensor) => [tensor[0], tensor[1], tensor[7]].join(" "),
  ).update();
}

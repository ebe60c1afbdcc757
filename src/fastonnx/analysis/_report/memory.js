// The activations in memory at each node.

const VALUES = DATA.values.map(([name, type, size, born, dies]) => ({ name, type, size, born, dies }));
const PLOT = { left: 58, top: 8, bottom: 20 };
const memory = { peak: 0n, peakRow: 0 };

function measureMemory() {
  const changes = new Array(NODES.length + 2).fill(0n);
  for (const value of VALUES) {
    changes[value.born] += figures[value.size] ?? 0n;
    changes[value.dies + 1] -= figures[value.size] ?? 0n;
  }
  Object.assign(memory, { peak: changes[0], peakRow: 0 });
  let live = 0n;
  for (const node of NODES) {
    node.liveBytes = live += changes[node.row];
    if (live > memory.peak) Object.assign(memory, { peak: live, peakRow: node.row });
  }
}

function shape(tag, attributes, text = "") {
  const made = document.createElementNS(find("#memory-chart").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function drawMemory() {
  if (!NODES.length) return;
  const chart = find("#memory-chart");
  const { width, height } = chart.getBoundingClientRect();
  const span = Math.max(1, width - PLOT.left - 1),
    floor = height - PLOT.bottom;
  const xOf = (row) => PLOT.left + (span * row) / NODES.length;
  const yOf = (bytes) => floor - ((floor - PLOT.top) * percent(bytes, memory.peak)) / 100;

  // Where several nodes share a pixel, it shows the one with the most, so that no peak is lost.
  const columns = Math.min(NODES.length, Math.ceil(span)),
    tallest = [];
  for (const node of NODES) {
    const column = Math.floor((node.row * columns) / NODES.length);
    if (!tallest[column] || node.liveBytes > tallest[column].liveBytes) tallest[column] = node;
  }
  const outline = tallest.map(
    (node, column) => `V${yOf(node.liveBytes)}H${PLOT.left + (span * (column + 1)) / columns}`,
  );
  const cursor = shape("line", { class: "cursor", y1: PLOT.top, y2: floor });
  chart.replaceChildren(
    ...[0n, memory.peak / 2n, memory.peak].flatMap((bytes) => [
      shape("line", { class: "rule", x1: PLOT.left, x2: width, y1: yOf(bytes), y2: yOf(bytes) }),
      shape("text", { x: PLOT.left - 8, y: yOf(bytes) + 4, "text-anchor": "end" }, asBytes(bytes)),
    ]),
    shape("text", { x: PLOT.left, y: height - 4 }, "node 0"),
    shape("text", { x: width, y: height - 4, "text-anchor": "end" }, exact(NODES.length - 1)),
    shape("path", { class: "area", d: `M${PLOT.left} ${floor}${outline.join("")}V${floor}` }),
    cursor,
  );

  const point = (node) => {
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, xOf(node.row + 0.5));
    describeMemoryAt(node);
  };
  const nodeAt = (event) => {
    const column = Math.floor(((event.clientX - chart.getBoundingClientRect().left - PLOT.left) / span) * columns);
    return tallest[Math.max(0, Math.min(column, columns - 1))];
  };
  chart.onmousemove = (event) => point(nodeAt(event));
  chart.onmouseleave = () => point(NODES[memory.peakRow]);
  chart.onclick = (event) => {
    const { row } = nodeAt(event);
    selectNodes(`around node ${row}`, NODES.slice(Math.max(0, row - 8), row + 9));
  };
  chart.onmouseleave();
}

function describeMemoryAt(node) {
  const live = VALUES.filter((value) => value.born <= node.row && node.row <= value.dies);
  live.sort((a, b) => compare(figures[b.size], figures[a.size]));
  const line = (...parts) => element("div", {}, ...parts);
  const where = `${node.row === memory.peakRow ? "The peak, at" : "At"} node ${exact(node.row)} (${node.operator})`;
  find("#memory-detail").replaceChildren(
    line(element("b", {}, where), element("b", { title: exact(node.liveBytes) }, asBytes(node.liveBytes))),
    line(tail(node.name)),
    ...live
      .slice(0, 5)
      .map((value) =>
        line(tail(value.name), element("span", { title: typeText(value.type) }, asBytes(figures[value.size]))),
      ),
    line(
      element("span", { className: "quiet" }, live.length > 5 ? `and ${counted(live.length - 5, "more value")}` : ""),
    ),
  );
}

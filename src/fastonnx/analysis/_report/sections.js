// The totals, and the short tables that lead to the nodes.

const MOST_TABLE_ROWS = 200;
const totalOf = (name) => figures[DATA.totals[name][0]];

function drawCards() {
  const card = (id, title, value, format, formula, note = "") => {
    const made = element("div", { className: "card", id }, element("span", { className: "quiet" }, title));
    made.append(element("strong", {}, format(value)), element("p", { className: "exact" }, exact(value)));
    if (/\D/.test(formula)) made.append(element("details", {}, element("summary", {}, formula)));
    else made.append(element("p", { className: "exact quiet" }, note));
    return made;
  };
  const formula = (name) => DATA.totals[name][1];
  const [read, written] = [totalOf("bytes_read"), totalOf("bytes_written")];
  const traffic = read === null || written === null ? null : read + written;
  find("#cards").replaceChildren(
    card(
      "parameters",
      "Parameters",
      totalOf("parameters"),
      asCount,
      "",
      `stored in ${asBytes(totalOf("weight_bytes"))}`,
    ),
    card("macs", "Multiply-accumulates", totalOf("macs"), asCount, formula("macs")),
    card("flops", "FLOPs", totalOf("flops"), asCount, formula("flops")),
    card(
      "traffic",
      "Memory traffic, unfused",
      traffic,
      asBytes,
      "",
      `${asBytes(read)} read, ${asBytes(written)} written`,
    ),
    card("peak", "Peak activations", memory.peak, asBytes, formula("peak_activation_bytes")),
  );
}

// Each row has `cells` of text or elements, then `numbers`, of which the costs get a bar for their share of the column.
function drawTable(section, titles, formats, rows) {
  const wholes = formats.map((_, column) => sum(rows.map((row) => row.numbers[column])));
  const numberCell = (number, column) => {
    const cell = element("td", { className: number ? "number share" : "number quiet" }, formats[column](number));
    cell.title = `${exact(number)}, ${percent(number, wholes[column])}%`;
    if (formats[column] !== exact) cell.style.setProperty("--share", `${percent(number, wholes[column])}%`);
    return cell;
  };
  const firstNumber = titles.length - formats.length;
  const head = titles.map((title, column) => element("th", { className: column < firstNumber ? "" : "number" }, title));
  const body = rows
    .slice(0, MOST_TABLE_ROWS)
    .map((row) =>
      element("tr", {}, ...row.cells.map((cell) => element("td", {}, cell)), ...row.numbers.map(numberCell)),
    );
  const more = rows.length > MOST_TABLE_ROWS ? `and ${counted(rows.length - MOST_TABLE_ROWS, "smaller row")}` : "";
  find(`${section} .scroll`).replaceChildren(
    rows.length ? element("table", {}, element("tr", {}, ...head), ...body) : "",
    element("p", { className: "quiet" }, rows.length ? more : "None"),
  );
}

// The sum of what is known; unknown if that is nothing.
const knownSum = (numbers) => sum(numbers) || (numbers.includes(null) ? null : 0n);
const nodesLink = (label, nodes) => link(label, () => selectNodes(label, nodes));

const OPERATORS = groupBy(NODES, (node) => node.operator);

function drawOperators() {
  const rows = [...OPERATORS].map(([operator, nodes]) => ({
    cells: [nodesLink(operator, nodes)],
    numbers: [
      BigInt(nodes.length),
      ...["weightBytes", "macs", "flops", "traffic"].map((figure) => knownSum(nodes.map((node) => node[figure]))),
    ],
  }));
  rows.sort((a, b) => compare(b.numbers[3], a.numbers[3]) || compare(b.numbers[4], a.numbers[4]));
  const titles = ["Operator", "Nodes", "Weights", "MACs", "FLOPs", "Traffic"];
  drawTable("#operators", titles, [exact, asBytes, asCount, asCount, asBytes], rows);
}

function patternOf(nodes) {
  const operators = nodes
    .slice(0, 12)
    .map((node) => node.operator)
    .join(" → ");
  return nodes.length > 12 ? `${operators} → … (${exact(nodes.length)} nodes)` : operators;
}

const REGIONS = groupBy(
  DATA.regions.map(([kind, rows, saved]) => ({ kind, nodes: rows.map((row) => NODES[row]), saved })),
  (region) => patternOf(region.nodes),
);

function drawFusion() {
  const rows = [...REGIONS].map(([pattern, regions]) => ({
    cells: [
      nodesLink(
        pattern,
        regions.flatMap((region) => region.nodes),
      ),
      regions[0].kind,
    ],
    numbers: [BigInt(regions.length), knownSum(regions.map((region) => figures[region.saved]))],
  }));
  rows.sort((a, b) => compare(b.numbers[1], a.numbers[1]));
  drawTable("#fusion", ["Nodes that can be one kernel", "Kind", "Times", "Saves"], [exact, asBytes], rows);
  const saved = sum(rows.map((row) => row.numbers[1]));
  const share = percent(saved, sum(NODES.map((node) => node.traffic)));
  find("#fusion h2 span").textContent = rows.length ? `would save ${asBytes(saved)}, ${share}% of the traffic` : "";
}

function drawPlan() {
  const groups = [...DATA.plan].sort((a, b) => b.quantize - a.quantize || compare(figures[b.bytes], figures[a.bytes]));
  const rows = groups.map((group) => ({
    cells: [
      element("span", { className: group.quantize ? "badge good" : "badge" }, group.quantize ? "quantise" : "leave"),
      nodesLink(
        group.reason,
        group.rows.map((row) => NODES[row]),
      ),
    ],
    numbers: [BigInt(group.rows.length), figures[group.bytes]],
  }));
  drawTable("#plan", ["", "Reason", "Nodes", "Weights"], [exact, asBytes], rows);
  const saved = figures[DATA.savedByPlan];
  find("#plan h2 span").textContent = saved
    ? `8 bits would save ${asBytes(saved)}, ${percent(saved, totalOf("weight_bytes"))}% of the weights`
    : "nothing to quantise";
}

// The formulas at the sizes on the page. They are trees, and are evaluated in BigInt, so large counts stay exact.

function floorDivide(a, b) {
  const quotient = a / b;
  return a % b !== 0n && a < 0n !== b < 0n ? quotient - 1n : quotient;
}

const OPERATIONS = {
  "+": (a, b) => a + b,
  "*": (a, b) => a * b,
  "//": floorDivide,
  "%": (a, b) => a - b * floorDivide(a, b),
  min: (a, b) => (a < b ? a : b),
  max: (a, b) => (a > b ? a : b),
};

function evaluate(tree, sizes) {
  if (typeof tree === "string") return BigInt(tree);
  if (typeof tree === "number") return sizes[tree];
  const operands = tree.slice(1).map((operand) => evaluate(operand, sizes));
  return operands.length ? operands.reduce(OPERATIONS[tree[0]]) : 0n;
}

// The value of each formula: null if it is unknown, or if these sizes make it negative or divide by zero.
let figures = [];

// Returns whether every formula has a value that a run could have.
function evaluateFigures(sizes) {
  let possible = true;
  figures = DATA.figures.map((tree) => {
    if (tree === null) return null;
    try {
      const value = evaluate(tree, sizes);
      if (value >= 0n) return value;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
    possible = false;
    return null;
  });
  return possible;
}

function typeText(position) {
  const [formula, elementType, dims] = DATA.types[position];
  return dims ? `${elementType}[${dims.map((dim) => figures[dim] ?? "?").join(", ")}]` : formula;
}

class GraphNode {
  constructor(record, row) {
    this.row = row;
    [this.name, this.operator, this.category, this.module, this.outputs, this.problem, ...this.counts] = record;
    this.module = DATA.modules[this.module];
  }

  get traffic() {
    return sum([this.bytesRead, this.bytesWritten]);
  }
  get outputText() {
    return this.outputs.map(typeText).join(", ");
  }
}

["weightBytes", "macs", "flops", "bytesRead", "bytesWritten"].forEach((name, column) => {
  Object.defineProperty(GraphNode.prototype, name, {
    get() {
      return figures[this.counts[column]];
    },
  });
});

const NODES = DATA.nodes.map((record, row) => new GraphNode(record, row));

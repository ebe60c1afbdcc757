// The model's outline: modules, subgraphs, groups and repeats.

import { sumOf } from "./collections.js";
import { DATA } from "./data.js";
import { NODES } from "./model.js";

const WRAPPER_SHARE = 0.85;
const IN_BLOCK_ORDER = [];

export const BLOCKS = [];

class Block {
  constructor([name, kind, parts], parent) {
    Object.assign(this, { id: BLOCKS.length, name, kind, parent, start: IN_BLOCK_ORDER.length, own: [], blocks: [] });
    BLOCKS.push(this);
    this.parts = parts.map((part) => {
      if (typeof part !== "number") return this.blocks[this.blocks.push(new Block(part, this)) - 1];
      NODES[part].block = this;
      IN_BLOCK_ORDER.push(NODES[part]);
      this.own.push(NODES[part]);
      return NODES[part];
    });
    this.end = IN_BLOCK_ORDER.length;
    this.lastId = BLOCKS.length - 1;
    // Its nodes, without constants and shape arithmetic.
    this.size = sumOf(this.own, (node) => !node.isAuxiliary) + sumOf(this.blocks, (block) => block.size);
  }

  get nodes() {
    this.listed ??= nodesFrom(this, this);
    return this.listed;
  }

  // From the root down to itself.
  get lineage() {
    return this.parent ? [...this.parent.lineage, this] : [this];
  }

  get path() {
    const named = this.lineage.filter((block) => block === this || (block.parent && block.kind !== "repeat"));
    return named.map((block) => block.name).join("/");
  }

  get isMember() {
    return this.parent?.kind === "repeat";
  }

  // A module that is nearly all of its parent, such as `model` in `net`, adds nothing to a drawing.
  get isWrapper() {
    if (this.kind !== "module" || !this.parent || this.isMember || this.size < 2) return false;
    return this.size >= WRAPPER_SHARE * this.parent.size;
  }

  holds(block) {
    return this.id <= block.id && block.id <= this.lastId;
  }
}

export const isBlock = (part) => part instanceof Block;
// Those of some blocks that stand side by side.
export const nodesFrom = (first, last) => IN_BLOCK_ORDER.slice(first.start, last.end);
export const ROOT = Object.assign(new Block(DATA.blocks, null), { name: "model" });

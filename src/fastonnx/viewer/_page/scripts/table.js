// A table that can be sorted, and shows a page at a time. In a narrow window each row is a card.

import { compare } from "./collections.js";
import { button, element, fill, span } from "./dom.js";
import { sum } from "./figures.js";
import { asExact, exact, isUnknown, percent } from "./format.js";

// A column has a `title`, a `cell` for each item, and a `key` to sort by.
export const textColumn = (title, key, cell = key) => ({ title, key, cell });
export const numberColumn = (title, key, format) => ({ title, key, cell: (item) => format(key(item)), isNumber: true });

export function amountColumn(title, amountOf, format, hasBar = false) {
  const key = (item) => (isUnknown(amountOf(item)) ? null : amountOf(item).value);
  return { title, key, cell: (item) => format(amountOf(item)), isNumber: true, amountOf, hasBar };
}

export class Table {
  constructor(parent, columns, { pageSize = 12, sortBy = null } = {}) {
    Object.assign(this, { columns, pageSize, page: 0, order: sortBy && { column: sortBy, isDescending: true } });
    this.heads = columns.map((column) => {
      const sorter = button("", () => this.sort(column), column.title);
      return element("th", { scope: "col", className: column.isNumber ? "number" : "" }, sorter);
    });
    this.body = element("tbody");
    this.position = element("output", { className: "quiet" });
    this.turners = [-1, 1].map((by) => button("action", () => this.turn(by), by < 0 ? "‹ Previous" : "Next ›"));
    this.pager = element("div", { className: "pager" }, this.position, ...this.turners);
    this.table = element("table", {}, element("thead", {}, element("tr", {}, ...this.heads)), this.body);
    parent.append(this.table, this.pager);
  }

  sort(column) {
    const isDescending = this.order?.column === column ? !this.order.isDescending : Boolean(column.isNumber);
    this.order = { column, isDescending };
    this.show(this.items);
  }

  turn(by) {
    const page = this.page + by;
    if (page < 0 || page * this.pageSize >= this.items.length) return;
    this.page = page;
    this.draw();
  }

  show(items, page = 0) {
    Object.assign(this, { items, sorted: items, page });
    if (this.order) {
      const { column, isDescending } = this.order;
      const keyed = items.map((item) => [column.key(item), item]);
      this.sorted = keyed.sort(([a], [b]) => (isDescending ? compare(b, a) : compare(a, b))).map(([, item]) => item);
    }
    this.columns.forEach((column, index) => {
      this.heads[index].ariaSort =
        this.order?.column !== column ? null : this.order.isDescending ? "descending" : "ascending";
      if (column.hasBar) column.whole = sum(items.map(column.amountOf)).value;
    });
    this.draw();
  }

  // For when the sizes have changed.
  refresh() {
    this.show(this.items, this.page);
  }

  draw() {
    const [first, count] = [this.page * this.pageSize, this.items.length];
    const shown = this.sorted.slice(first, first + this.pageSize);
    fill(this.body, ...shown.map((item) => element("tr", {}, ...this.columns.map((column) => cellOf(column, item)))));
    this.table.hidden = !count;
    this.pager.hidden = count <= this.pageSize;
    this.position.textContent = `${exact(first + 1)}–${exact(first + shown.length)} of ${exact(count)}`;
    this.turners[0].ariaDisabled = String(!first);
    this.turners[1].ariaDisabled = String(first + shown.length >= count);
  }
}

function cellOf(column, item) {
  const cell = element("td", { className: column.isNumber ? "number" : "" }, span("", column.cell(item)));
  cell.dataset.title = column.title;
  const amount = column.amountOf?.(item);
  if (amount) {
    cell.title = asExact(amount);
    cell.classList.toggle("zero", !amount.value && !amount.partial);
    if (column.hasBar) cell.style.setProperty("--share", `${percent(amount.value, column.whole)}%`);
  }
  return cell;
}

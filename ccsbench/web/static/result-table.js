import { createElement, formatValue, getStatusTone } from "./format.js";

const PAGE_LENGTH = 12;
const KEY_STEPS = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: PAGE_LENGTH,
  PageUp: -PAGE_LENGTH,
  End: Infinity,
  Home: -Infinity,
};

function renderCell(value, column) {
  const text = formatValue(value, column);
  if (column.decimals !== null) return text;
  // DataTables would parse a string as HTML.
  const className = column.key === "status" ? `status ${getStatusTone(value)}` : "truncated";
  return createElement("span", { className, title: text }, text);
}

function defineColumn(column) {
  const isText = column.decimals === null && column.key !== "interval";
  return {
    className: isText ? "text" : "",
    data: column.key,
    orderSequence: ["asc", "desc"],
    render: (value, purpose) => (purpose === "display" ? renderCell(value, column) : (value ?? "")),
    searchable: false, // the built-in filter would parse cells as HTML
    title: column.title,
    type: isText ? "text" : "measurement",
  };
}

/** A sortable, paginated table with one selected row, which the pointer or the keyboard chooses. */
export class ResultTable {
  #selectedIndex = null;

  constructor(element, rows, columns, DataTable, onSelect) {
    this.onSelect = onSelect;
    const collator = new Intl.Collator("en", { numeric: true });
    DataTable.type("text", { order: { asc: collator.compare, desc: (a, b) => collator.compare(b, a) } });
    this.table = new DataTable(element, {
      autoWidth: false,
      columns: columns.map(defineColumn),
      data: rows,
      language: {
        info: "_START_ to _END_ of _TOTAL_ rows",
        infoEmpty: "",
        infoFiltered: "(of _MAX_ in all)",
        zeroRecords: "No row passes the filters.",
      },
      layout: {
        topStart: null,
        topEnd: null,
        bottomStart: "info",
        bottomEnd: { paging: { buttons: 5, firstLast: false } },
      },
      order: [],
      orderClasses: false,
      pageLength: PAGE_LENGTH,
    });
    element.parentElement.classList.add("scroll");
    this.table
      .table()
      .container()
      .classList.toggle("single-page", rows.length <= PAGE_LENGTH);
    this.body = element.tBodies[0];
    this.table.on("draw", () => this.#markSelectedRow());
    this.body.addEventListener("click", event => {
      const rowIndex = this.table.row(event.target.closest("tr")).index();
      if (rowIndex !== undefined) this.selectRow(rowIndex, { isActivated: true });
    });
    this.body.addEventListener("keydown", event => this.#handleKey(event));
  }

  /** Return the indexes of the rows that pass the filter, in the table's order. */
  getShownIndexes() {
    return this.table.rows({ search: "applied", order: "applied" }).indexes().toArray();
  }

  /** Show the rows for which `predicate(row)` is true. If the selected row is not one, select the first. */
  setFilter(predicate) {
    this.table.search((_, row) => predicate(row)).draw();
    const indexes = this.getShownIndexes();
    if (!indexes.includes(this.#selectedIndex)) this.selectRow(indexes[0] ?? null);
  }

  /** Select a row, and turn to its page. `isActivated` means that the user clicked it or pressed Enter. */
  selectRow(rowIndex, { isActivated = false } = {}) {
    this.#selectedIndex = rowIndex;
    const page = Math.floor(this.getShownIndexes().indexOf(rowIndex) / PAGE_LENGTH);
    if (page >= 0 && page !== this.table.page()) this.table.page(page).draw("page");
    this.#markSelectedRow();
    this.onSelect(rowIndex, isActivated);
  }

  destroy() {
    this.table.clear().destroy(true);
  }

  /** Mark the selected row, and make it, or else the page's first row, the table body's only tab stop. */
  #markSelectedRow() {
    const selectedRow = this.#selectedIndex === null ? null : this.table.row(this.#selectedIndex).node();
    const tabStop = this.body.contains(selectedRow) ? selectedRow : this.body.rows[0];
    for (const row of this.body.rows) {
      row.ariaCurrent = row === selectedRow ? "true" : null;
      row.tabIndex = row === tabStop ? 0 : -1;
    }
  }

  #handleKey(event) {
    const rowIndex = this.table.row(event.target).index();
    const isActivated = event.key === "Enter" || event.key === " ";
    if (rowIndex === undefined || !(isActivated || event.key in KEY_STEPS)) return;
    event.preventDefault();
    const indexes = this.getShownIndexes();
    const position = indexes.indexOf(rowIndex) + (KEY_STEPS[event.key] ?? 0);
    this.selectRow(indexes[Math.max(0, Math.min(position, indexes.length - 1))], { isActivated });
    this.body.querySelector("[aria-current]").focus({ preventScroll: isActivated });
  }
}

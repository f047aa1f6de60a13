import { createElement, formatCount } from "./format.js";
import { ResultPlot } from "./result-plot.js";
import { ResultTable } from "./result-table.js";
import { RowDetails } from "./row-details.js";

/** A result's summary, filters and download, with the table, details and plot that share one selection. */
export class ResultView {
  #searchTexts = new Map();

  constructor(element, { view, table: { columns: keys, data } }, DataTable, onExport) {
    this.element = element;
    this.view = view;
    this.rows = data.map(values => Object.fromEntries(keys.map((key, index) => [key, values[index]])));
    this.#find(".summary").textContent = view.summary;
    this.#showUnreadableCandidates(view.unreadable_candidates);
    this.#find(".result-layout").hidden = !this.rows.length;
    if (!this.rows.length) return;

    this.details = new RowDetails(this.#find(".details"), view.details);
    this.plot = new ResultPlot(this.#find(".plot"), this.rows, view.plot, index =>
      this.table.selectRow(index),
    );
    this.table = new ResultTable(this.#find("table"), this.rows, view.columns, DataTable, (...selection) =>
      this.#showSelection(...selection),
    );
    for (const [status, rows] of Map.groupBy(this.rows, row => row.status)) {
      this.#find(".status-filter").add(new Option(`${status} (${rows.length.toLocaleString("en")})`, status));
    }
    for (const filter of element.querySelectorAll(".text-filter, .status-filter, .rank-filter")) {
      filter.addEventListener("input", () => this.#applyFilters());
    }
    this.#find(".export-format").addEventListener("input", () => this.#updateDownloadLabel());
    this.#find(".download").addEventListener("click", async ({ target: button }) => {
      if (button.ariaDisabled) return;
      button.ariaDisabled = "true"; // unlike `disabled`, it keeps the focus
      await onExport(this.#getExportOptions());
      button.ariaDisabled = null;
    });
    this.#applyFilters();
  }

  destroy() {
    this.table?.destroy();
    this.plot?.destroy();
  }

  #find(selector) {
    return this.element.querySelector(selector);
  }

  #showUnreadableCandidates(descriptions) {
    this.#find(".unreadable").hidden = !descriptions.length;
    this.#find(".unreadable strong").textContent =
      `${formatCount(descriptions.length, "candidate")} could not be read`;
    for (const text of descriptions) this.#find(".unreadable ul").append(createElement("li", {}, text));
  }

  #showSelection(rowIndex, isActivated) {
    const row = this.rows[rowIndex] ?? null;
    this.details.showRow(row);
    this.plot.setSelectedRow(row);
    const isBelowTable = this.details.element.offsetTop > this.#find(".table-area").offsetTop;
    if (isActivated && isBelowTable) this.details.element.scrollIntoView({ block: "nearest" });
  }

  #getSearchText(row) {
    if (!this.#searchTexts.has(row)) this.#searchTexts.set(row, Object.values(row).join("\n").toLowerCase());
    return this.#searchTexts.get(row);
  }

  #applyFilters() {
    const text = this.#find(".text-filter").value.trim().toLowerCase();
    const status = this.#find(".status-filter").value;
    const isBestOnly = this.#find(".rank-filter")?.checked;
    this.table.setFilter(
      row =>
        (!status || row.status === status) &&
        !(isBestOnly && row.rank > 1) &&
        (!text || this.#getSearchText(row).includes(text)),
    );
    this.plot.setShownRows(this.table.getShownIndexes());
    this.#updateDownloadLabel();
  }

  #updateDownloadLabel() {
    const isLibrary = "isLibrary" in this.#find(".export-format").selectedOptions[0].dataset;
    const shownCount = this.table.getShownIndexes().length;
    const rowCount = shownCount === this.rows.length ? this.view.row_count : shownCount;
    this.#find(".download").textContent =
      `Download ${isLibrary ? "the whole library" : formatCount(rowCount, "row")}`;
  }

  #getExportOptions() {
    const format = this.#find(".export-format").value;
    const indexes = this.table.getShownIndexes();
    const isTruncatedOnly = indexes.length === this.rows.length && indexes.length < this.view.row_count;
    return isTruncatedOnly ? { format } : { format, rows: indexes.join(",") };
  }
}

import { createFormData, requestJson } from "./api.js";
import { createElement, formatValue } from "./format.js";

const MAX_INLINE_LENGTH = 22; // a longer value goes below its title
const LOAD_DELAY_MILLISECONDS = 120; // skips the rows that a held arrow key passes

/** The selected row's fields, with its molecule's structure, measurements and nearest neighbours. */
export class RowDetails {
  #row = null;
  #loadedSmiles = null;
  #isLoading = false;
  #timer;

  constructor(element, columns) {
    this.element = element;
    this.columns = columns;
    this.structure = element.querySelector(".structure");
    this.measurements = element.querySelector(".measurements");
    this.neighbours = element.querySelector(".neighbours");
  }

  showRow(row) {
    this.#row = row;
    this.element.hidden = !row;
    if (!row) return;
    this.element.querySelector("h3").textContent = [row.name ?? row.feature, row.adduct]
      .filter(Boolean)
      .join(" ");
    const entries = this.columns
      .filter(column => (row[column.key] ?? null) !== null)
      .flatMap(column => {
        const text = formatValue(row[column.key], column);
        const className = `field-${column.key} ${text.length > MAX_INLINE_LENGTH ? "long" : ""}`;
        return [createElement("dt", {}, column.title), createElement("dd", { className }, text)];
      });
    this.element.querySelector("dl").replaceChildren(...entries);
    if (row.smiles === this.#loadedSmiles) return this.#showAdductFirst();
    this.#loadedSmiles = null;
    this.structure.hidden = !row.smiles;
    this.structure.replaceChildren(createElement("span", { className: "note" }, "Loading…"));
    this.measurements.replaceChildren();
    this.neighbours.replaceChildren();
    this.#scheduleLoad();
  }

  #scheduleLoad() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#loadMolecule(), LOAD_DELAY_MILLISECONDS);
  }

  /** Load the selected row's molecule. Requests are sequential, so that they need only one worker. */
  async #loadMolecule() {
    const smiles = this.#row?.smiles;
    if (!smiles || smiles === this.#loadedSmiles || this.#isLoading || !this.element.isConnected) return;
    const fetchHtml = async section =>
      (await requestJson(`molecule/${section}`, { body: createFormData({ smiles }) })).html;
    this.#isLoading = true;
    try {
      const measurementsHtml = await fetchHtml("measurements"); // the server has escaped every value in it
      if (smiles === this.#row?.smiles) {
        this.#loadedSmiles = smiles;
        this.measurements.innerHTML = measurementsHtml;
        this.structure.replaceChildren(this.measurements.firstElementChild);
        this.#showAdductFirst();
        this.neighbours.replaceChildren(
          createElement("p", { className: "note" }, "Finding similar molecules…"),
        );
        const neighboursHtml = await fetchHtml("neighbours");
        if (smiles === this.#loadedSmiles) this.neighbours.innerHTML = neighboursHtml;
      }
      this.#scheduleLoad(); // another row may have been selected meanwhile
    } catch (error) {
      this.neighbours.replaceChildren(createElement("p", { className: "warning" }, error.message));
    } finally {
      this.#isLoading = false;
    }
  }

  #showAdductFirst() {
    const peaks = [...this.measurements.querySelectorAll(".peak")];
    for (const peak of peaks) peak.open = peak.dataset.adduct === this.#row.adduct;
    this.measurements.querySelector("h4")?.after(...peaks.filter(peak => peak.open));
  }
}

/** Resolves to the DataTable class. `assets.py` defines DATATABLES_SOURCE. */
const dataTableReady = import(URL.createObjectURL(new Blob([DATATABLES_SOURCE], { type: "text/javascript" }))).then(
  ({ default: DataTable }) => {
    DataTable.type("measurement", {
      order: { pre: parseLeadingNumber, asc: createNumberComparator(1), desc: createNumberComparator(-1) },
    });
    return DataTable;
  },
);

function parseLeadingNumber(value) {
  return parseFloat(String(value).replaceAll(",", ""));
}

/** Return a comparator that puts missing values last in either direction. */
function createNumberComparator(sign) {
  return (a, b) => (isNaN(a) || isNaN(b) ? isNaN(a) - isNaN(b) : sign * (a - b));
}

/** Make a complete HTML table sortable. A column is numeric unless its header has another `data-type`. */
async function enableSorting(table) {
  const DataTable = await dataTableReady;
  if (DataTable.isDataTable(table)) return;
  new DataTable(table, {
    autoWidth: false,
    columnDefs: [{ targets: "_all", type: "measurement", orderSequence: ["asc", "desc"] }],
    layout: { topStart: null, topEnd: null, bottomStart: null, bottomEnd: null },
    order: [],
    paging: false,
    searching: false,
  });
  table.addEventListener("focusin", ({ target }) => revealFocusedCell(table, target));
}

/** Scroll a cell that has the keyboard's focus clear of the pinned column, which the browser ignores. */
function revealFocusedCell(table, target) {
  const cell = target.closest("th, td");
  if (!cell?.cellIndex || !target.matches(":focus-visible")) return;
  table.closest(".scroll").style.scrollPaddingLeft = `${table.rows[0].cells[0].offsetWidth}px`;
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** Make the tables of class `sortable` sortable. Those in a closed section wait until it opens. */
function enableVisibleSorting() {
  for (const table of document.querySelectorAll("table.sortable")) {
    if (!table.closest("details:not([open])")) enableSorting(table);
  }
}

document.addEventListener("DOMContentLoaded", enableVisibleSorting);
document.addEventListener("toggle", enableVisibleSorting, { capture: true });

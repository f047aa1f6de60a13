import { createElement, getStatusTone } from "./format.js";

// SVG is slow beyond a few thousand points, so each series has at most one in each cell of this grid.
const GRID_SIZE = { x: 140, y: 60 };
const TONE_MARKERS = {
  good: { color: "#0072b2", symbol: "circle" },
  own: { color: "#009e73", symbol: "diamond" },
  caution: { color: "#e69f00", symbol: "triangle-up" },
  bad: { color: "#d55e00", symbol: "x" },
  neutral: { color: "#8a949e", symbol: "circle-open" },
};
const MEASURED_MARKER = { color: "#009e73", symbol: "diamond-open" };
const SELECTION_RADIUS = 9;

let plotlyReady;

/** Load plotly.js on first use, since parsing it would delay the form. */
function loadPlotly() {
  plotlyReady ??= new Promise(resolve => {
    document.head.append(createElement("script", { src: "/assets/plots.js", onload: resolve }));
  });
  return plotlyReady;
}

function computeRange(values) {
  return values.reduce(
    ([low, high], value) => [Math.min(low, value), Math.max(high, value)],
    [Infinity, -Infinity],
  );
}

/** Return the points that lie within `ranges`, without those that share a series and a grid cell. */
function removeOverlappingPoints(points, ranges) {
  const occupiedCells = new Set();
  return points.filter(point => {
    const [x, y] = ["x", "y"].map(
      axis => (point[axis] - ranges[axis][0]) / (ranges[axis][1] - ranges[axis][0] || 1),
    );
    const cell = `${point.series} ${Math.round(x * GRID_SIZE.x)} ${Math.round(y * GRID_SIZE.y)}`;
    return x >= 0 && x <= 1 && y >= 0 && y <= 1 && !occupiedCells.has(cell) && occupiedCells.add(cell);
  });
}

/** A plot of CCS against m/z. It is drawn only while it is on the screen, so that it never delays the table. */
export class ResultPlot {
  #shownIndexes = [];
  #selectedRow = null;
  #zoomRanges = {};
  #traces = null;
  #isOnScreen = false;
  #timer;

  constructor(element, rows, keys, onSelect) {
    Object.assign(this, { element, rows, keys, onSelect });
    element.parentElement.hidden = !rows.some(row => row[keys.x_key] && row[keys.y_key]);
    this.observer = new IntersectionObserver(entries => {
      this.#isOnScreen = entries.at(-1).isIntersecting;
      this.#scheduleDraw();
    });
    this.observer.observe(element);
  }

  setShownRows(indexes) {
    this.#shownIndexes = indexes;
    this.#zoomRanges = {};
    this.#traces = null;
    this.#scheduleDraw();
  }

  setSelectedRow(row) {
    this.#selectedRow = row;
    this.#scheduleDraw();
  }

  destroy() {
    this.observer.disconnect();
    this.#isOnScreen = false;
    globalThis.Plotly?.purge(this.element);
  }

  #scheduleDraw() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#draw(), 150);
  }

  async #draw() {
    if (this.#isOnScreen) await loadPlotly();
    if (!this.#isOnScreen) return;
    const isFirstDraw = !this.element.on;
    const createAxis = (axis, text) => ({
      title: { text },
      range: this.#zoomRanges[axis]?.slice(),
      autorange: !this.#zoomRanges[axis],
    });
    const layout = {
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // on a touch screen, a drag scrolls
      shapes: this.#createSelectionShapes(),
      showlegend: true,
      xaxis: createAxis("x", "m/z"),
      yaxis: createAxis("y", "CCS (Å²)"),
    };
    await drawPlot(this.element, (this.#traces ??= this.#createTraces()), layout, {
      doubleClick: "autosize",
    });
    if (isFirstDraw) {
      this.element.on("plotly_click", ({ points }) => this.onSelect(points[0].customdata));
      this.element.on("plotly_relayout", changes => this.#handleZoom(changes));
    }
  }

  #handleZoom(changes) {
    if (!Object.keys(changes).some(key => key.includes("range"))) return;
    for (const axis of ["x", "y"]) {
      const { autorange, range } = this.element.layout[`${axis}axis`];
      this.#zoomRanges[axis] = autorange ? undefined : [...range];
    }
    this.#traces = null;
    this.#scheduleDraw();
  }

  #collectPoints() {
    const { x_key, y_key, measured_key, group_key } = this.keys;
    const plottedGroups = new Set();
    return this.#shownIndexes
      .toSorted((a, b) => a - b)
      .flatMap(index => {
        const row = this.rows[index];
        if (group_key && plottedGroups.has(row[group_key])) return [];
        plottedGroups.add(row[group_key]);
        const point = { index, series: row.status, x: row[x_key], y: row[y_key] };
        return row[measured_key] ? [point, { ...point, series: null, y: row[measured_key] }] : [point];
      })
      .filter(point => point.x && point.y);
  }

  #createTraces() {
    const points = this.#collectPoints();
    const getRange = axis => this.#zoomRanges[axis] ?? computeRange(points.map(point => point[axis]));
    const visiblePoints = removeOverlappingPoints(points, { x: getRange("x"), y: getRange("y") });
    const getLabel = ({ feature, name, adduct }) =>
      [feature, name, adduct].filter(Boolean).join(" · ").slice(0, 80);
    const getSeriesName = status =>
      !this.keys.measured_key ? status : status ? `predicted (${status})` : "measured";
    return [...Map.groupBy(visiblePoints, point => point.series)].map(([status, series]) => ({
      customdata: series.map(point => point.index),
      hovertemplate: "%{text}<br>m/z %{x:.4f}, %{y:.1f} Å²<extra></extra>",
      marker: {
        ...(status ? TONE_MARKERS[getStatusTone(status)] : MEASURED_MARKER),
        size: visiblePoints.length > 300 ? 5 : 8,
      },
      mode: "markers",
      name: getSeriesName(status),
      text: series.map(point => escapePlotText(getLabel(this.rows[point.index]))),
      x: series.map(point => point.x),
      y: series.map(point => point.y),
    }));
  }

  #createSelectionShapes() {
    const [xanchor, yanchor] = [this.keys.x_key, this.keys.y_key].map(key => this.#selectedRow?.[key]);
    if (!xanchor || !yanchor) return [];
    const bounds = {
      x0: -SELECTION_RADIUS,
      x1: SELECTION_RADIUS,
      y0: -SELECTION_RADIUS,
      y1: SELECTION_RADIUS,
    };
    return [
      {
        type: "circle",
        xsizemode: "pixel",
        ysizemode: "pixel",
        xanchor,
        yanchor,
        ...bounds,
        line: { color: "#1c2530", width: 2 },
      },
    ];
  }
}

const MARKER_COLOUR = "#0072b2";
const MIN_SECONDS = 0.1; // a logarithmic axis has no zero
const MAX_LABEL_LENGTH = 20;

function formatLabel({ name }) {
  return escapePlotText(name.length > MAX_LABEL_LENGTH ? `${name.slice(0, MAX_LABEL_LENGTH - 1)}…` : name);
}

function formatHoverText({ name, mpd, low, high, duration }) {
  const interval = low === null ? "" : ` (${low.toFixed(2)} to ${high.toFixed(2)})`;
  return `<b>${escapePlotText(name)}</b><br>MPD ${mpd.toFixed(2)}%${interval}<br>Training: ${escapePlotText(duration)}`;
}

function createTrace(entries) {
  return { hoverinfo: "text", hovertext: entries.map(formatHoverText), marker: { color: MARKER_COLOUR, size: 9 }, mode: "markers" };
}

/** Draw a row for each entry. The axis spans the intervals, and need not include zero. */
function drawIntervalPlot(element, entries, layout) {
  const positions = [...entries.keys()];
  const errorBars = {
    array: entries.map(({ mpd, high }) => (high ?? mpd) - mpd),
    arrayminus: entries.map(({ mpd, low }) => mpd - (low ?? mpd)),
    color: MARKER_COLOUR,
  };
  drawPlot(element, [{ ...createTrace(entries), x: entries.map(({ mpd }) => mpd), y: positions, error_x: errorBars }], {
    ...layout,
    xaxis: { title: { text: "MPD (%)" }, fixedrange: true },
    yaxis: { range: [entries.length - 0.5, -0.5], tickvals: positions, ticktext: entries.map(formatLabel), fixedrange: true },
  });
}

/** Draw MPD against training time, and label the Pareto front. `entries` is sorted by MPD. */
function drawCostPlot(element, entries, layout) {
  const getPoints = (items) => ({
    x: items.map((item) => Math.max(item.training_seconds, MIN_SECONDS)),
    y: items.map((item) => item.mpd),
  });
  const front = entries.filter((entry, index) =>
    entries.slice(0, index).every((better) => better.training_seconds > entry.training_seconds),
  );
  const frontTrace = {
    ...getPoints(front),
    cliponaxis: false,
    hoverinfo: "skip",
    line: { color: "#9aa7b4", dash: "dot", width: 1.5 },
    marker: { opacity: 0, size: 12 }, // offsets the labels
    mode: "lines+markers+text",
    text: front.map(formatLabel),
    textposition: front.map((_, index) => (index < front.length - 1 ? "bottom left" : "top right")),
  };
  drawPlot(element, [frontTrace, { ...createTrace(entries), ...getPoints(entries) }], {
    ...layout,
    margin: { r: 40 },
    xaxis: { title: { text: "Training time (s)" }, type: "log", fixedrange: true, minorloglabels: "complete" },
    yaxis: { title: { text: "MPD (%)" }, fixedrange: true },
  });
}

for (const element of document.querySelectorAll(".interval-plot")) {
  const section = element.closest(".ranking");
  const { entries } = JSON.parse(section.querySelector("script").textContent);
  const layout = { dragmode: false, height: Math.max(260, 70 + 28 * entries.length), showlegend: false };
  drawIntervalPlot(element, entries, layout);
  const costElement = section.querySelector(".cost-plot");
  if (costElement) drawCostPlot(costElement, entries.filter((entry) => entry.training_seconds !== null), layout);
}

/** Draw or update a plotly.js plot in the shared style, and return the promise of `Plotly.react`. */
function drawPlot(element, traces, layout, config = {}) {
  const axis = { automargin: true, gridcolor: "#e4e8ec", zeroline: false, title: { standoff: 8 } };
  const template = {
    layout: {
      font: { family: "system-ui, sans-serif", size: 13, color: "#1c2530" },
      hoverlabel: { align: "left", bgcolor: "#fff", font: { color: "#1c2530" } },
      hovermode: "closest",
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      margin: { t: 12, r: 12, b: 40, l: 12 },
      xaxis: axis,
      yaxis: axis,
    },
  };
  const defaultConfig = { displayModeBar: false, displaylogo: false, responsive: true, showSendToCloud: false };
  return Plotly.react(element, traces, { template, ...layout }, { ...defaultConfig, ...config });
}

/** Return `text` escaped for a label, in which plotly.js would otherwise interpret tags. */
function escapePlotText(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

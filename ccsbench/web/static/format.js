const STATUS_TONES = {
  good: ["ok", "match", "measured"],
  own: ["your own"],
  caution: ["warning", "m/z only", "several peaks", "other retention time"],
  bad: ["refused", "outside interval", "doubtful", "unreadable candidate", "contradictory"],
};

/** Return the name of the colour that a status is shown in. */
export function getStatusTone(status) {
  return Object.keys(STATUS_TONES).find(tone => STATUS_TONES[tone].includes(status)) ?? "neutral";
}

/** Return the text of `value` in a column of the view. */
export function formatValue(value, column) {
  if (value === null || value === undefined) return "–";
  if (column.decimals === null) return String(value);
  const magnitude = Math.abs(value).toFixed(column.decimals);
  const sign = value < 0 ? "−" : column.is_signed ? "+" : "";
  return Number(magnitude) ? sign + magnitude : magnitude;
}

export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Create an element. Strings among `children` become text nodes, so they are never parsed as HTML. */
export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

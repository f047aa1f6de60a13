/** Return the pair's test with `first` as the minuend. Each pair is stored in one order only. */
function findPair(pairs, first, second) {
  const pair = pairs.find((item) => item.first === first && item.second === second);
  if (pair) return pair;
  const { difference, low, high, ...reversed } = pairs.find((item) => item.first === second && item.second === first);
  return { ...reversed, difference: -difference, low: low === null ? null : -high, high: -low };
}

function formatComparison(pair, firstName, secondName) {
  const format = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(3)}`;
  const difference = `The MPD of ${firstName} minus that of ${secondName} is ${format(pair.difference)} points`;
  if (pair.low === null) return `${difference}. This test set is too small for a paired test.`;
  const verdict =
    pair.verdict === "not distinguishable"
      ? "They are tied."
      : `${pair.difference < 0 ? firstName : secondName} is better.`;
  const pValue = pair.p < 0.001 ? "p < 0.001" : `p = ${pair.p.toFixed(3)}`;
  return `${verdict} ${difference} (95% interval ${format(pair.low)} to ${format(pair.high)}; ${pValue}, adjusted for all pairs).`;
}

function showComparison(form, pairs) {
  const { first, second, result } = form.elements;
  const names = [first, second].map((select) => select.selectedOptions[0].text);
  result.value =
    first.value === second.value
      ? "Choose two different entries."
      : formatComparison(findPair(pairs, first.value, second.value), ...names);
}

for (const form of document.querySelectorAll(".comparison")) {
  const { pairs } = JSON.parse(form.closest(".ranking").querySelector("script").textContent);
  form.addEventListener("change", () => showComparison(form, pairs));
  // The browser restores the selections after Back, without a `change` event.
  window.addEventListener("pageshow", () => showComparison(form, pairs));
  showComparison(form, pairs);
}

// One cell's samples and provenance, or both sides of a ratio.

function unpackSamples([exponent, least, ...above]) {
  return above.map((steps) => Number(`${least + steps}e${exponent}`));
}

function samplePlot(samples, taken) {
  const sorted = [...samples].sort((a, b) => a - b);
  const [low, high] = [sorted[0], sorted.at(-1)];
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const share = (value) => (low > 0 && high > low ? Math.log(value / low) / Math.log(high / low) : 0.5);
  const y = (value) => 130 - 120 * share(value);
  const x = (place) => 70 + (340 * (place + 0.5)) / samples.length;
  const rule = (value, kind) => svg("line", { class: kind, x1: 70, x2: 410, y1: y(value), y2: y(value) });
  const tick = (value) => svg("text", { x: 64, y: y(value) + 4, "text-anchor": "end" }, duration(value));
  const dots = svg("g");
  samples.forEach((value, place) => dots.append(svg("circle", { cx: x(place), cy: y(value), r: 2.2 })));
  const count = taken > samples.length ? `${samples.length} of ${taken}` : taken;
  const caption = `${count} sample${taken > 1 ? "s" : ""} in the order taken, on a logarithmic scale`;
  return svg(
    "svg",
    { viewBox: "0 0 520 155", role: "img", "aria-label": caption },
    rule(low, "edge"), rule(high, "edge"), rule(median, "median"), tick(low), tick(high), dots,
    svg("text", { x: 416, y: y(median) + 4 }, `median ${duration(median)}`),
    svg("text", { x: 240, y: 150, "text-anchor": "middle" }, caption),
  );
}

function factList(pairs) {
  const list = html("dl");
  const isPlain = (value) => value === null || typeof value !== "object";
  for (const [name, value] of pairs) {
    const parts = isPlain(value) || !Array.isArray(value) ? [value] : value;
    const shown = parts.every(isPlain)
      ? parts.map((part) => (Number.isInteger(part) ? part.toLocaleString("en") : part)).join(", ")
      : Array.isArray(value)
        ? html("div", {}, ...value.map((item) => html("div", {}, JSON.stringify(item))))
        : factList(Object.entries(value));
    list.append(html("dt", {}, name), html("dd", {}, shown));
  }
  return list;
}

function seriesView([name, taken, packed]) {
  const samples = unpackSamples(packed);
  const listing = html("textarea", { readonly: "" }, samples.map((value) => value.toExponential()).join(" "));
  const label = html("label", { class: "quiet" }, "Samples in seconds, rounded; the shard has every digit", listing);
  return html("div", { class: "series" }, ...(name ? [html("h4", {}, name)] : []), samplePlot(samples, taken), label);
}

function repeatView(repeat, open, wanted) {
  const view = html("details", { class: "repeat" }, html("summary", {}, repeat.shard));
  view.open = open;
  const chosen = repeat.series.filter(([name]) => ` ${wanted}`.endsWith(` ${name}`));
  view.append(...(chosen.length ? chosen : repeat.series).map(seriesView));
  const groups = [["Result", repeat.result], ["Provenance", repeat.provenance], ["Details", repeat.details]];
  for (const [heading, facts] of groups.filter(([, facts]) => facts.length)) {
    view.append(html("h4", {}, heading), factList(facts.map(pooled)));
  }
  return view;
}

const cellValue = (index, name) => cells.value(name, index);
const cellLabel = (index, names) => names.map((name) => cellValue(index, name)).filter(Boolean).join(" ");

// Such as "N-body on Taichi (CUDA), tuned".
function cellTitle(index) {
  const [study, algorithm, form, backend] = ["study", "algorithm", "case", "backend"].map((name) => cellValue(index, name));
  const work = new Set([study === "speedup" ? null : nameOf(study), nameOf(algorithm), form]);
  const code = [words.functions.includes(backend) ? null : nameOf(backend), cellValue(index, "toolchain"), cellValue(index, "variant")];
  return `${[...work].filter(Boolean).join(", ").replaceAll("_", " ")} on ${code.filter(Boolean).join(", ")}`;
}

function medianText(index) {
  const [median, low, high] = ["median_s", "ci_low_s", "ci_high_s"].map((name) => cellValue(index, name));
  // A cell of several series has the median of one of them, which need not be the one that is shown.
  if (median === null || repeatsOf(index)[0].series.length !== 1) return null;
  return duration(median) + (low === null || high === null ? "" : ` (${duration(low)} to ${duration(high)})`);
}

function cellView({ role, index, series }) {
  const label = cellTitle(index);
  const facts = ["device", "size", "timing", "width", "dtype", "cores", "cache"].map((name) => [name, cellValue(index, name)]);
  facts.push(...Object.entries(paramsOf(index)));
  const isOk = cellValue(index, "status") === "ok";
  if (!isOk) facts.unshift([cellValue(index, "status"), cellValue(index, "reason")]);
  const median = medianText(index);
  const interval = words.claims[cellValue(index, "interval")] ?? words.intervals[repeatsOf(index).length];
  if (median) facts.push(["median", median], ["interval", interval]);
  const flags = cellValue(index, "flags");
  if (flags) facts.push(...flagMeanings(flags).map((meaning) => ["flag", meaning]));
  return html(
    "article",
    {},
    html("h2", {}, role ? `${role}: ${label}` : label),
    factList(facts.filter(([, fact]) => fact !== null)),
    ...repeatsOf(index).map((repeat, place) => repeatView(isOk ? repeat : { ...repeat, series: [] }, place === 0, series)),
  );
}

function ratioView(table, row, links) {
  const [speedup, low, high] = ["speedup_pct", "ci_low_pct", "ci_high_pct"].map((name) => table.value(name, row));
  if (speedup === null) return [];
  const range = low === null || high === null ? "" : ` (${shortNumber(low)} to ${shortNumber(high)}%)`;
  const side = ({ role, index }) => [`${role || "subject"}: ${implementation(index)}`, medianText(index)];
  const heading = html("h2", {}, `${shortNumber(speedup)}% of the baseline's speed${range}`);
  return [html("header", { class: "ratio" }, heading, factList(links.map(side)))];
}

// The side whose column was clicked comes first.
function rowView(table, row, clicked) {
  const links = table.linksOf(row);
  const fit = ({ role }) => (clicked.startsWith(role) ? role.length : -1);
  const sides = [...links].sort((a, b) => fit(b) - fit(a)).map(cellView);
  return [...ratioView(table, row, links), html("div", { class: "sides" }, ...sides)];
}

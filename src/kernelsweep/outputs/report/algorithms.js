// Which implementation of an algorithm to use: time and share of the roof against size, and each size's winner.

const COLOURS = ["#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc", "#332288", "#56b4e9", "#555555", "#882255", "#ca9161"];
const DASHES = ["", "5 3", "1 3"];
// An interval from one process leaves out how processes differ, which is about this much.
const LEAST_LEAD = 1.02;
const LETTER_WIDTH = 7.5;
const CHART = { width: 480, height: 280, left: 62, right: 24, top: 10, bottom: 42 };

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(key(item))) groups.set(key(item), []);
    groups.get(key(item)).push(item);
  }
  return groups;
}

function kernelCells() {
  const isTwin = (row) => String(cellValue(row, "variant")).endsWith(words.twin);
  return cells.rows.filter((row) => cellValue(row, "study") === "speedup" && !isTwin(row));
}

const hasTime = (row) => cellValue(row, "median_s") !== null;

function implementation(row) {
  const [backend, toolchain, variant] = ["backend", "toolchain", "variant"].map((name) => cellValue(row, name));
  if (words.functions.includes(backend)) return String(variant);
  return `${nameOf(backend)}${toolchain ? ` (${toolchain})` : ""}, ${variant}`;
}

const paramsOf = (row) => JSON.parse(cellValue(row, "params") ?? "{}");

const axisText = (value) => (Array.isArray(value) ? value.join("x") : String(value));

// What an algorithm's curves run along: its size or, where that is fixed, the first of its own axes that varies.
// Numbers come before shapes and names, which stand evenly spaced.
function axisOf(algorithm, rows) {
  const valuesOf = (name) => [...new Map(rows.map((row) => [axisText(paramsOf(row)[name]), paramsOf(row)[name]])).values()];
  const isScale = (name) => valuesOf(name).every((value) => typeof value === "number" && value > 0);
  const varying = Object.keys(paramsOf(rows[0])).filter((name) => valuesOf(name).length > 1);
  const own = varying.find(isScale) ?? varying[0];
  if (!own || new Set(rows.map((row) => cellValue(row, "size"))).size > 1) {
    return { label: words.sizeUnits[algorithm] ?? "size", at: (row) => cellValue(row, "size") };
  }
  if (isScale(own)) return { own, label: own, at: (row) => paramsOf(row)[own] };
  const names = valuesOf(own).map(axisText).sort(collator.compare);
  return { own, label: own, at: (row) => 2 ** names.indexOf(axisText(paramsOf(row)[own])), nameAt: (at) => names[Math.log2(at)] };
}

// Times compare only where all of this agrees.
function settingName(row, axis, timer = cellValue(row, "timer")) {
  const [device, form, dtype, timing, cores] = ["device", "case", "dtype", "timing", "cores"].map((name) => cellValue(row, name));
  const held = Object.entries(paramsOf(row)).filter(([name, value]) => name !== axis.own && value !== null);
  const axes = held.map(([name, value]) => `${name}=${axisText(value)}`).join(" ");
  const clock = timer === "host" || !timer ? `${timing} timer` : `${timing} timer (${timer})`;
  return [device, form, axes, dtype, clock, cores && `${cores} core${cores > 1 ? "s" : ""}`].filter(Boolean).join(", ");
}

function logScale(values, from, to) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const share = (value) => (high > low ? Math.log(value / low) / Math.log(high / low) : 0.5);
  return (value) => from + (to - from) * (0.04 + 0.92 * share(value));
}

function timeAxis(times) {
  const [low, high] = [Math.min(...times), Math.max(...times)];
  const powers = Array.from({ length: 14 }, (_, place) => 10 ** (place - 9)).filter((tick) => low <= tick && tick <= high);
  const scale = logScale(times, CHART.height - CHART.bottom, CHART.top);
  return { scale, ticks: powers.length > 1 ? powers : [...new Set([low, high])], text: duration };
}

function shareAxis(shares) {
  const [most, floor] = [Math.max(100, ...shares), CHART.height - CHART.bottom];
  return { scale: (value) => floor - ((floor - CHART.top) * value) / most, ticks: [0, 25, 50, 75, 100], text: (value) => `${shortNumber(value)}%` };
}

function chart(title, series, column, scaleOf, axis) {
  const known = [...series.values()].map((rows) => rows.filter((row) => cellValue(row, column) !== null));
  if (!known.flat().length) return [];
  const sizes = [...new Set(known.flat().map(axis.at))].sort((a, b) => a - b);
  const x = logScale(sizes, CHART.left, CHART.width - CHART.right);
  const y = scaleOf(known.flat().map((row) => cellValue(row, column)));
  const node = svg("svg", { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img", "aria-label": title });
  for (const tick of y.ticks) {
    const level = y.scale(tick);
    node.append(svg("line", { x1: CHART.left, x2: CHART.width - CHART.right, y1: level, y2: level }));
    node.append(svg("text", { x: CHART.left - 6, y: level + 4, "text-anchor": "end" }, y.text(tick)));
  }
  let taken = -Infinity;
  for (const size of sizes) {
    const text = axis.nameAt?.(size) ?? size.toLocaleString("en", size < 1e5 ? {} : { notation: "compact" });
    const half = 4 + LETTER_WIDTH * text.length / 2;
    const middle = Math.min(x(size), CHART.width - half);
    if (middle - half < taken) continue;
    taken = middle + half;
    node.append(svg("text", { x: middle, y: CHART.height - 26, "text-anchor": "middle" }, text));
  }
  node.append(svg("text", { x: CHART.width / 2, y: CHART.height - 6, "text-anchor": "middle" }, axis.label));
  known.forEach((rows, place) => {
    const points = rows.map((row) => [x(axis.at(row)), y.scale(cellValue(row, column))]);
    node.append(svg("polyline", { points: points.join(" "), ...lineLook(place) }));
    rows.forEach((row, index) => {
      const hint = svg("title", {}, `${implementation(row)}: ${y.text(cellValue(row, column))}`);
      node.append(svg("circle", { cx: points[index][0], cy: points[index][1], r: 3, fill: lineLook(place).stroke }, hint));
    });
  });
  return [html("figure", {}, html("figcaption", {}, title), node)];
}

function lineLook(place) {
  const dashes = DASHES[Math.floor(place / COLOURS.length) % DASHES.length];
  return { fill: "none", stroke: COLOURS[place % COLOURS.length], "stroke-width": 1.8, "stroke-dasharray": dashes || "none" };
}

function winnerRow(place, rows, broken) {
  const [best, ...others] = [...rows].sort((a, b) => cellValue(a, "median_s") - cellValue(b, "median_s"));
  const isClose = (row) => cellValue(row, "median_s") < LEAST_LEAD * cellValue(best, "median_s");
  const tied = others.filter((row) => isClose(row) || cellValue(row, "ci_low_s") <= cellValue(best, "ci_high_s"));
  const next = others.find((row) => !tied.includes(row));
  const slower = (row) => `${implementation(row)}: ${(cellValue(row, "median_s") / cellValue(best, "median_s")).toFixed(2)}x the time`;
  const share = cellValue(best, "roof_pct");
  const open = button(implementation(best), () => openDialog({ row: cells.nameOfRow(best) }));
  const texts = [duration(cellValue(best, "median_s")), share === null ? "" : `${share.toFixed(0)}%`];
  const without = broken.map((row) => `${implementation(row)}: ${cellValue(row, "status")}`).join("; ");
  return html(
    "tr",
    {},
    html("td", { class: "number" }, place),
    html("td", { class: "winner" }, open),
    ...texts.map((text) => html("td", { class: "number" }, text)),
    ...[tied.map(slower).join("; "), next === undefined ? "" : slower(next), without, cellValue(best, "flags") ?? ""].map((text) => html("td", {}, text)),
  );
}

// `broken` are the algorithm's wrong and failed cells, which may have no timer.
function settingView(rows, broken, axis) {
  const bySize = [...rows].sort((a, b) => axis.at(a) - axis.at(b));
  const series = new Map([...groupBy(bySize, implementation)].sort(([a], [b]) => collator.compare(a, b)));
  const key = (name, place) => html("li", {}, svg("svg", { viewBox: "0 0 24 8" }, svg("polyline", { points: "0,4 24,4", ...lineLook(place), "stroke-width": 3 })), name);
  const headings = [axis.label, "fastest", "time", "share of the roof", "within the noise", "clearly slower", "left out", "flags"];
  const head = html("tr", {}, ...headings.map((text, place) => html("th", { class: [0, 2, 3].includes(place) ? "number" : "" }, text)));
  const isHere = (row) => settingName(row, axis, null) === settingName(rows[0], axis, null);
  const brokenAt = groupBy(broken.filter(isHere), axis.at);
  const winners = [...groupBy(bySize, axis.at)].map(([at, own]) => winnerRow(axis.nameAt?.(at) ?? shortNumber(at), own, brokenAt.get(at) ?? []));
  return [
    html("div", { class: "charts" }, ...chart("Time", series, "median_s", timeAxis, axis), ...chart("Share of the roof", series, "roof_pct", shareAxis, axis)),
    html("ul", { class: "legend" }, ...[...series.keys()].map(key)),
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), html("tbody", {}, ...winners))),
  ];
}

// Its `state` is what the page's address keeps of it, as a table's is.
class AlgorithmView {
  constructor(holder) {
    const byAlgorithm = groupBy(kernelCells().filter(hasTime), (row) => String(cellValue(row, "algorithm")));
    this.byAlgorithm = new Map([...byAlgorithm].sort(([a], [b]) => collator.compare(nameOf(a), nameOf(b))));
    this.key = "view";
    this.buttons = new Map([...this.byAlgorithm.keys()].map((name) => [name, button(nameOf(name), () => this.change({ ".algorithm": name }))]));
    this.choice = html("select", { "aria-label": "Device, type and timer" });
    this.choice.addEventListener("change", () => this.change({ ".algorithm": this.algorithm, ".setting": this.choice.value }));
    this.content = html("div");
    if (!this.byAlgorithm.size) holder.append(html("p", {}, "No algorithm has a time in this run."));
    else holder.append(html("div", { class: "controls" }, ...this.buttons.values()), this.choice, this.content);
  }

  get state() {
    return this.chosen ?? {};
  }

  set state(state) {
    if (!this.byAlgorithm.size || JSON.stringify(state) === JSON.stringify(this.chosen)) return;
    this.chosen = state;
    this.algorithm = this.byAlgorithm.has(state[".algorithm"]) ? state[".algorithm"] : [...this.byAlgorithm.keys()][0];
    // The one with the most cells leads; of equals, the one that times the kernels alone, and then the most cores.
    const worth = ([, rows]) => rows.length + (cellValue(rows[0], "timing") === "kernel") / 2 - 0.25 / (cellValue(rows[0], "cores") ?? 1);
    const own = this.byAlgorithm.get(this.algorithm);
    const axis = axisOf(this.algorithm, own);
    const settings = new Map([...groupBy(own, (row) => settingName(row, axis))].sort((a, b) => worth(b) - worth(a)));
    const setting = settings.has(state[".setting"]) ? state[".setting"] : [...settings.keys()][0];
    for (const [name, node] of this.buttons) node.ariaPressed = String(name === this.algorithm);
    this.choice.replaceChildren(...[...settings.keys()].map((name) => html("option", { value: name }, name)));
    this.choice.value = setting;
    const isBroken = (row) => ["wrong", "failed"].includes(cellValue(row, "status"));
    const broken = kernelCells().filter((row) => String(cellValue(row, "algorithm")) === this.algorithm && isBroken(row));
    this.content.replaceChildren(...settingView(settings.get(setting), broken, axis));
  }

  change(state) {
    this.state = state;
    keepAddress();
  }
}

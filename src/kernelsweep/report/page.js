"use strict";
// Data reaches the page only as text nodes and attributes, never as markup.

const PAGE_ROWS = 20;
const AXES = ["study", "algorithm", "case", "backend", "variant", "size", "timing", "width", "cores", "device"];
const byId = (id) => document.getElementById(id);
const collator = new Intl.Collator("en", { numeric: true });

function lazyLines(id) {
  const lines = byId(id).textContent.split("\n");
  const parsed = [];
  return (index) => (parsed[index] ??= JSON.parse(lines[index]));
}
const pooled = lazyLines("pool-data");
const repeatsOf = lazyLines("cell-data");

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function button(label, action) {
  const node = html("button", { type: "button" }, label);
  node.addEventListener("click", action);
  return node;
}

function shortNumber(value) {
  if (Number.isInteger(value) || Math.abs(value) >= 1000) return Math.round(value).toLocaleString("en");
  return Math.abs(value) < 1e-3 ? value.toExponential(3) : value.toPrecision(4);
}

function duration(seconds) {
  const units = [[1, "s"], [1e-3, "ms"], [1e-6, "\u00b5s"]];
  const [scale, unit] = units.find(([least]) => seconds >= least) ?? [1e-9, "ns"];
  return `${Number((seconds / scale).toPrecision(4))} ${unit}`;
}

// Tables

function readColumns(holder) {
  return JSON.parse(holder.querySelector("script").textContent).map(({ name, kind, values }) => ({
    name,
    kind,
    values: kind === "text" ? values.map((index) => pooled(index) || null) : values,
  }));
}

function rowTest(column, filter) {
  const [, operator, operand] = filter.match(/^\s*(<=|>=|<|>|=)?(.*)$/s);
  const text = (row) => String(column.values[row] ?? "");
  const wanted = column.kind === "number" ? operand.replace(/[,\s]/g, "") : operand;
  if (column.kind === "number" && operator && wanted) {
    const limit = Number(wanted);
    const relation = (value) => (value < limit ? "<" : value > limit ? ">" : value === limit ? "=" : "none");
    return (row) => column.values[row] !== null && operator.includes(relation(column.values[row]));
  }
  if (operator === "=") return (row) => text(row) === wanted;
  const part = (column.kind === "number" ? wanted : filter.trim()).toLowerCase();
  return (row) => text(row).toLowerCase().includes(part);
}

class Table {
  constructor(holder, columns, rows = [...(columns[0]?.values.keys() ?? [])]) {
    Object.assign(this, { holder, columns, rows, page: 0, filters: new Map() });
    this.links = columns.filter((column) => column.kind === "cell");
    const hasValue = (column) => rows.some((row) => column.values[row] !== null);
    this.shown = columns.filter((column) => column.kind !== "cell" && hasValue(column));
    this.search = this.input(`Search ${holder.dataset.name}`, { type: "search", placeholder: "Search" });
    this.count = html("span", { class: "quiet count", "aria-live": "polite" });
    this.previous = button("Previous", () => this.draw(this.page - 1));
    this.next = button("Next", () => this.draw(this.page + 1));
    this.head = html("tr", {}, ...this.shown.map((column) => this.heading(column)));
    this.body = html("tbody");
    const clear = button("Clear filters", () => this.setFilters({}));
    const controls = html("div", { class: "controls" }, this.search, clear, this.previous, this.next, this.count);
    const table = html("table", {}, html("thead", {}, this.head), this.body);
    holder.append(...(rows.length ? [controls, html("div", { class: "scroll" }, table)] : [html("p", {}, "No rows.")]));
    this.filter();
  }

  column(name) {
    return this.columns.find((column) => column.name === name);
  }

  input(label, attributes) {
    const node = html("input", { "aria-label": label, ...attributes });
    node.addEventListener("input", () => {
      delete node.exact;
      this.filter();
    });
    return node;
  }

  heading(column) {
    this.filters.set(column, this.input(`Filter ${column.name}`, { size: 1 }));
    const node = html("th", { class: column.kind, "data-column": column.name });
    node.append(button(column.name, () => this.sort(column, node)), this.filters.get(column));
    return node;
  }

  sort(column, heading) {
    const direction = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of this.head.children) other.ariaSort = null;
    heading.ariaSort = direction > 0 ? "ascending" : "descending";
    const order = column.kind === "number" ? (a, b) => a - b : collator.compare;
    this.rows.sort((first, second) => {
      const [a, b] = [column.values[first], column.values[second]];
      return a === null || b === null ? (a === null) - (b === null) : direction * order(a, b);
    });
    this.filter();
  }

  setFilters(filters) {
    this.search.value = "";
    // An input drops line breaks, which a reason may hold.
    for (const [column, input] of this.filters) input.value = input.exact = filters[column.name] ?? "";
    this.filter();
  }

  filter() {
    const active = [...this.filters].filter(([, input]) => input.value);
    const tests = active.map(([column, input]) => rowTest(column, input.exact ?? input.value));
    for (const word of this.search.value.toLowerCase().split(/\s+/).filter(Boolean)) {
      tests.push((row) => this.shown.some(({ values }) => String(values[row] ?? "").toLowerCase().includes(word)));
    }
    this.matching = this.rows.filter((row) => tests.every((test) => test(row)));
    this.draw(0);
  }

  draw(page) {
    const [first, total] = [page * PAGE_ROWS, this.matching.length];
    const rows = this.matching.slice(first, first + PAGE_ROWS);
    this.page = page;
    this.body.replaceChildren(...rows.map((row) => this.drawRow(row)));
    this.previous.disabled = page === 0;
    this.next.disabled = first + PAGE_ROWS >= total;
    const among = total < this.rows.length ? ` (filtered from ${this.rows.length})` : "";
    this.count.textContent = (total ? `Rows ${first + 1} to ${first + rows.length} of ${total}` : "No rows") + among;
  }

  drawRow(row) {
    const node = html("tr");
    for (const { name, kind, values } of this.shown) {
      const value = values[row] ?? "";
      const text = typeof value === "number" ? shortNumber(value) : value;
      node.append(html("td", { class: kind, title: value, "data-column": name }, text));
    }
    const lead = this.leadFrom(row);
    if (lead) {
      node.tabIndex = 0;
      node.addEventListener("click", (event) => lead(event.target.dataset.column ?? ""));
      node.addEventListener("keydown", (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault(); // or the same key would press the dialog's Close
        lead("");
      });
    }
    return node;
  }

  // What a click on the row does: open its cells or, for a summary, list the rows that it sums up.
  leadFrom(row) {
    const links = this.links.filter(({ values }) => values[row] !== null);
    if (links.length) {
      const series = this.holder.id ? null : (this.column("scene") ?? this.column("case"))?.values[row];
      const named = links.map(({ name, values }) => ({ role: name.replace(/_?shard$/, ""), index: values[row], series }));
      return (clicked) => {
        const fit = ({ role }) => (clicked.startsWith(role) ? role.length : -1);
        showCells([...named].sort((a, b) => fit(b) - fit(a)));
      };
    }
    const section = this.holder.closest("section");
    if (this.links.length || section.id === "study-imported") return null;
    return () => {
      const detail = tables.find((table) => table.links.length && section.contains(table.holder)) ?? cells;
      const known = (name) => this.column(name) && detail.column(name)?.values.includes(this.column(name).values[row]);
      const texts = this.shown.filter(({ name, kind }) => kind === "text" && name !== "flags").map(({ name }) => name);
      const shared = [...AXES, ...texts].filter(known).map((name) => [name, `=${this.column(name).values[row] ?? ""}`]);
      detail.setFilters(Object.fromEntries(shared));
      detail.holder.scrollIntoView();
    };
  }
}

// One cell

function unpackSamples([exponent, least, ...above]) {
  return above.map((steps) => Number(`${least + steps}e${exponent}`));
}

function samplePlot(samples, taken) {
  const sorted = [...samples].sort((a, b) => a - b);
  const [low, high] = [sorted[0], sorted.at(-1)];
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const share = (value) => (low > 0 && high > low ? Math.log(value / low) / Math.log(high / low) : 0.5);
  const y = (value) => 130 - 120 * share(value);
  const x = (place) => 70 + (600 * (place + 0.5)) / samples.length;
  const rule = (value, kind) => svg("line", { class: kind, x1: 70, x2: 670, y1: y(value), y2: y(value) });
  const tick = (value) => svg("text", { x: 64, y: y(value) + 4, "text-anchor": "end" }, duration(value));
  const dots = svg("g");
  samples.forEach((value, place) => dots.append(svg("circle", { cx: x(place), cy: y(value), r: 2.2 })));
  const count = taken > samples.length ? `${samples.length} of ${taken}` : taken;
  const caption = `${count} sample${taken > 1 ? "s" : ""} in the order taken, on a logarithmic scale`;
  return svg(
    "svg",
    { viewBox: "0 0 780 155", role: "img", "aria-label": caption },
    rule(low, "edge"), rule(high, "edge"), rule(median, "median"), tick(low), tick(high), dots,
    svg("text", { x: 676, y: y(median) + 4 }, `median ${duration(median)}`),
    svg("text", { x: 370, y: 150, "text-anchor": "middle" }, caption),
  );
}

function factList(pairs) {
  const list = html("dl");
  const isPlain = (value) => value === null || typeof value !== "object";
  for (const [name, value] of pairs) {
    const parts = isPlain(value) || !Array.isArray(value) ? [value] : value;
    const shown = parts.every(isPlain)
      ? parts.join(", ")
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

function cellView({ role, index, series }) {
  const value = (name) => cells.column(name).values[index];
  const label = ["study", "algorithm", "case", "backend", "variant"].map(value).filter(Boolean).join(" ");
  const facts = ["device", "size", "timing", "width", "cores", "flags"].map((name) => [name, value(name)]);
  // A cell of several series has the median of one of them, which need not be the one that is shown.
  if (value("median_s") !== null && repeatsOf(index)[0].series.length === 1) {
    const [median, low, high] = ["median_s", "ci_low_s", "ci_high_s"].map((name) => duration(value(name)));
    facts.push(["median", `${median} (95% interval ${low} to ${high})`]);
  }
  return html(
    "article",
    {},
    html("h2", {}, role ? `${role}: ${label}` : label),
    factList(facts.filter(([, fact]) => fact !== null)),
    ...repeatsOf(index).map((repeat, place) => repeatView(repeat, place === 0, series)),
  );
}

function showCells(links) {
  byId("cell-content").replaceChildren(...links.map(cellView));
  byId("cell").showModal();
  byId("cell").scrollTop = 0;
}

// Start

const tables = [...document.querySelectorAll(".table")].map((holder) => new Table(holder, readColumns(holder)));
const cells = tables.find((table) => table.holder.id === "cells");
const urgency = (row) => ["wrong", "failed", "ok", "skipped"].indexOf(cells.column("status").values[row]);
cells.rows.sort((a, b) => urgency(a) - urgency(b));
cells.filter();
const isDoubtful = (row) => cells.column("status").values[row] !== "ok" || cells.column("flags").values[row];
const doubtfulColumns = ["status", "flags", "reason", ...AXES, "shard"].map((name) => cells.column(name));
tables.push(new Table(byId("doubtful"), doubtfulColumns, cells.rows.filter(isDoubtful)));

for (const link of document.querySelectorAll("a[data-filters]")) {
  const table = tables.find(({ holder }) => `#${holder.id}` === link.getAttribute("href"));
  link.addEventListener("click", () => table.setFilters(JSON.parse(link.dataset.filters)));
}

// A table that sorts, filters and pages. Its `state` is what the page's address keeps of it.

const PAGE_ROWS = 20;
// The columns that tell rows apart, the most telling first.
const ROW_LABELS = [
  ...["algorithm", "kernel", "test", "scene", "transport", "backend", "variant", "operation", "size", "axes", "factor"],
  ...["case", "condition", "mode", "device"],
];
const PINNED_SHARE = 0.45;
// The columns that say what a row is of, and not what came of it.
const IDENTITY = [
  ...ROW_LABELS,
  ...["study", "toolchain", "timing", "width", "dtype", "cores", "subject", "against", "build", "lanes", "tile", "fma"],
  ...["segment_kb", "thread_count", "ub_size", "warmup_loops", "loops", "tool", "suite", "file", "device_index"],
];

function readColumns(holder) {
  return JSON.parse(holder.querySelector("script").textContent).map((column) => ({
    ...column,
    values: column.kind === "text" ? column.values.map((index) => pooled(index) || null) : column.values,
  }));
}

class Table {
  constructor(holder, columns, rows = [...(columns[0]?.values.keys() ?? [])]) {
    Object.assign(this, { holder, columns, rows, filters: new Map(), order: "", within: "" });
    this.key = holder.id.replace(/^table-/, "");
    this.links = columns.filter((column) => column.kind === "cell");
    const hasValue = (column) => rows.some((row) => column.values[row] !== null);
    this.shown = columns.filter((column) => ["text", "number"].includes(column.kind) && hasValue(column));
    this.search = this.input(`Search ${holder.dataset.name}`, { type: "search", placeholder: "Search" });
    this.count = html("span", { class: "quiet count", "aria-live": "polite" });
    this.previous = button("Previous", () => this.turnTo(this.page - 1));
    this.next = button("Next", () => this.turnTo(this.page + 1));
    const varies = ({ values }) => rows.some((row) => values[row] !== values[rows[0]]);
    // The files have these among their last columns, where a reader would not see what tells two rows apart.
    const late = this.shown.filter((column) => ["axes", "dtype", "toolchain"].includes(column.name) && varies(column));
    if (this.shown.includes(this.column("size"))) {
      this.shown = this.shown.filter((column) => !late.includes(column));
      this.shown.splice(this.shown.indexOf(this.column("size")) + 1, 0, ...late);
    }
    this.labels = IDENTITY.map((name) => this.column(name)).filter((column) => this.shown.includes(column));
    this.telling = this.labels.filter(varies);
    this.headings = this.shown.map((column) => this.heading(column));
    this.head = html("tr", {}, html("th", { class: "label" }, "row"), ...this.headings);
    this.body = html("tbody");
    this.scroller = html("div", { class: "scroll" }, html("table", {}, html("thead", {}, this.head), this.body));
    holder.append(...(rows.length ? [this.controls(), this.scroller, this.glossary()] : [html("p", {}, "No rows.")]));
  }

  controls() {
    const shortcut = (label, name, filter) =>
      this.filters.has(this.column(name)) ? [button(label, () => this.change({ ...this.state, [`.${name}`]: filter }))] : [];
    return html(
      "div",
      { class: "controls" },
      ...[this.search, button("Clear filters", () => this.change({})), this.previous, this.next],
      ...[...shortcut("Any flag", "flags", "*"), ...shortcut("Not ok", "status", "!=ok")],
      ...[button("Save CSV", () => saveCsv(this)), this.count],
    );
  }

  glossary() {
    const entries = this.shown.filter(({ meaning }) => meaning).map(({ name, unit, meaning }) => [unit ? `${name} (${unit})` : name, meaning]);
    return entries.length ? html("details", { class: "glossary" }, html("summary", {}, "What the columns mean"), factList(entries)) : "";
  }

  // It says what the row is of, so that a link finds the same row after a rerun.
  nameOfRow(row) {
    const own = this.labels.filter(({ values }) => values[row] !== null).map(({ name, values }) => `${name}=${values[row]}`);
    const cell = this.linksOf(row).slice(0, 1).map(({ index }) => cellLabel(index, AXES));
    return `${this.key}:${digest([...own, ...cell].join("\n"))}`;
  }

  // On a narrow screen this one text stays in view, in place of the pinned columns.
  labelOfRow(row) {
    const known = (this.telling.length ? this.telling : this.labels).filter(({ values }) => values[row] !== null);
    const text = ({ name, kind, values }) => (kind === "number" ? `${name}\u00a0${shortNumber(values[row])}` : values[row]);
    return [...new Set(known.map(text))].join(", ");
  }

  column(name) {
    return this.columns.find((column) => column.name === name);
  }

  value(name, row) {
    return this.column(name)?.values[row] ?? null;
  }

  input(label, attributes) {
    const node = html("input", { "aria-label": label, ...attributes });
    node.addEventListener("input", () => {
      delete node.exact;
      this.filter();
      keepAddress();
    });
    return node;
  }

  heading(column) {
    this.filters.set(column, this.input(`Filter ${column.name}`, { size: 1 }));
    const sort = () => this.change({ ...this.state, "~sort": this.order === column.name ? `-${column.name}` : column.name });
    const unit = column.unit ? html("span", { class: "unit" }, column.unit) : "";
    const attributes = { class: column.kind, "data-column": column.name, title: column.meaning };
    return html("th", attributes, button(column.name, sort), unit, this.filters.get(column));
  }

  get state() {
    const filters = [...this.filters].map(([{ name }, input]) => [`.${name}`, input.exact ?? input.value]);
    const others = Object.entries({ "~search": this.search.value, "~sort": this.order, "~within": this.within, "~page": this.page && String(this.page + 1) });
    return Object.fromEntries([...filters, ...others].filter(([, value]) => value));
  }

  set state(state) {
    if (this.matching && JSON.stringify(state) === JSON.stringify(this.state)) return; // keeps the page and the focus
    [this.search.value, this.order, this.within] = ["~search", "~sort", "~within"].map((key) => state[key] ?? "");
    // An input drops line breaks, which a reason may hold.
    for (const [{ name }, input] of this.filters) input.value = input.exact = state[`.${name}`] ?? "";
    this.filter(Number.parseInt(state["~page"]) - 1 || 0);
  }

  turnTo(page) {
    this.draw(page);
    keepAddress();
  }

  // Other rows or another order start at the first page.
  change(state) {
    this.state = { ...state, "~page": "" };
    keepAddress();
  }

  sorted(rows) {
    const [column, direction] = [this.column(this.order.replace(/^-/, "")), this.order.startsWith("-") ? -1 : 1];
    const way = direction > 0 ? "ascending" : "descending";
    this.shown.forEach((each, place) => (this.headings[place].ariaSort = each === column ? way : null));
    if (!column) return rows;
    const order = column.kind === "number" ? (a, b) => a - b : collator.compare;
    return rows.sort((first, second) => {
      const [a, b] = [column.values[first], column.values[second]];
      return a === null || b === null ? (a === null) - (b === null) : direction * order(a, b);
    });
  }

  filter(page = 0) {
    const tests = [...this.filters].filter(([, input]) => input.value).map(([column, input]) => {
      const test = valueTest(column, input.exact ?? input.value);
      return (row) => test(column.values[row]);
    });
    tests.push(...searchTests(this.search.value, this.shown));
    const [summary, summaryRow] = rowAt(this.within);
    const summedUp = new Set(summary?.value("sums_up", summaryRow));
    if (summedUp.size) tests.push((row) => summedUp.has(this.value("shard", row)));
    this.cause = summedUp.size ? ` to those behind a row of ${summary.holder.dataset.name}` : "";
    this.matching = this.sorted(this.rows.filter((row) => tests.every((test) => test(row))));
    this.draw(Math.max(Math.min(page, Math.ceil(this.matching.length / PAGE_ROWS) - 1), 0));
  }

  countText(first, count) {
    const total = this.matching.length;
    const among = total < this.rows.length ? ` (filtered from ${this.rows.length}${this.cause})` : "";
    return (total ? `Rows ${first + 1} to ${first + count} of ${total}` : "No rows") + among;
  }

  draw(page) {
    const first = page * PAGE_ROWS;
    const rows = this.matching.slice(first, first + PAGE_ROWS);
    this.page = page;
    this.body.replaceChildren(...rows.map((row) => this.drawRow(row)));
    this.previous.disabled = page === 0;
    this.next.disabled = first + PAGE_ROWS >= this.matching.length;
    this.count.textContent = this.countText(first, rows.length);
    this.pinLabels();
  }

  // As many labels as leave room for the numbers stay in view when the table scrolls sideways.
  pinLabels() {
    const candidates = [this.telling, this.labels, this.shown.slice(0, 1)].find((some) => some.length) ?? [];
    const widths = this.headings.map((node) => node.getBoundingClientRect().width);
    const pinned = new Set();
    let room = PINNED_SHARE * this.scroller.clientWidth;
    for (const place of candidates.map((column) => this.shown.indexOf(column))) {
      if (widths[place] > room && pinned.size) continue;
      pinned.add(place);
      room -= widths[place];
    }
    for (const line of [this.head, ...this.body.children]) {
      let left = 0;
      [...line.children].slice(1).forEach((node, place) => {
        node.style.left = node.classList.toggle("pinned", pinned.has(place)) ? `${left}px` : "";
        if (pinned.has(place)) left += widths[place];
      });
    }
  }

  drawRow(row) {
    const node = html("tr", {}, html("th", { class: "label", scope: "row" }, this.labelOfRow(row)));
    for (const { name, kind, values } of this.shown) {
      const title = name === "flags" && values[row] ? flagMeanings(values[row]).join("\n") : (values[row] ?? "");
      node.append(html("td", { class: kind, title, "data-column": name }, shownText(values[row])));
    }
    const lead = this.leadFrom(row);
    if (lead) {
      node.tabIndex = 0;
      node.addEventListener("click", (event) => {
        const selection = getSelection(); // a drag over a number ends in a click too
        if (selection.isCollapsed || !selection.containsNode(node, true)) lead(event.target.dataset.column ?? "");
      });
      node.addEventListener("keydown", (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault(); // or the same key would press the dialog's Close
        lead("");
      });
    }
    return node;
  }

  linksOf(row) {
    const series = this.holder.id.startsWith("table-") ? (this.value("scene", row) ?? this.value("case", row)) : null;
    return this.links
      .filter(({ values }) => values[row] !== null)
      .map(({ name, values }) => ({ role: name.replace(/_?shard$/, ""), index: values[row], series }));
  }

  // What a click on the row does: open its cells or, for a summary, list the rows that it sums up.
  leadFrom(row) {
    if (this.linksOf(row).length) return (side) => openDialog({ row: this.nameOfRow(row), side }, this.holder.id);
    const section = this.holder.closest("section");
    if (this.links.length || section.id === "study-imported") return null;
    return () => {
      const detail = tables.find((table) => table.links.length && section.contains(table.holder)) ?? cells;
      detail.state = this.column("sums_up") ? { "~within": this.nameOfRow(row) } : this.sharedWith(detail, row);
      goTo(detail.holder.id);
      (detail.body.querySelector("[tabindex]") ?? detail.holder).focus({ preventScroll: true });
    };
  }

  // For a summary that does not say which rows it sums up: filters for the labels that both tables have.
  sharedWith(detail, row) {
    const known = (name) => this.column(name) && detail.column(name)?.values.includes(this.value(name, row));
    const texts = this.shown.filter(({ name, kind }) => kind === "text" && name !== "flags").map(({ name }) => name);
    return Object.fromEntries([...AXES, ...texts].filter(known).map((name) => [`.${name}`, `=${this.value(name, row) ?? ""}`]));
  }
}

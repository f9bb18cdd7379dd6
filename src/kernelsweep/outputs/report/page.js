// Builds the tables, and wires up the rest of the page.

const tables = [...document.querySelectorAll(".table")].map((holder) => new Table(holder, readColumns(holder)));
const cells = tables.find((table) => table.holder.id === "cells");
const urgency = (row) => ["wrong", "failed", "ok", "skipped"].indexOf(cells.value("status", row));
cells.rows.sort((a, b) => urgency(a) - urgency(b));
const isDoubtful = (row) => cells.value("status", row) !== "ok" || cells.value("flags", row);
const doubtfulColumns = ["status", "flags", "reason", ...AXES, "shard"].map((name) => cells.column(name));
tables.push(new Table(byId("doubtful"), doubtfulColumns, cells.rows.filter(isDoubtful)));
const views = [...tables, new AlgorithmView(byId("algorithm-view"))];
followAddress();

// Left to the browser, a link within the page would drop the filters from the address.
for (const link of document.querySelectorAll('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const id = link.getAttribute("href").slice(1);
    if (link.dataset.filters) {
      const filters = Object.entries(JSON.parse(link.dataset.filters)).map(([name, filter]) => [`.${name}`, filter]);
      tables.find(({ holder }) => holder.id === id).state = Object.fromEntries(filters);
    }
    goTo(id);
    byId(id).tabIndex = -1;
    byId(id).focus({ preventScroll: true });
  });
}

for (const trigger of document.querySelectorAll("[data-enlarge]")) {
  for (const node of [trigger, trigger.closest("figure").querySelector("img")]) {
    node.addEventListener("click", () => openDialog({ figure: trigger.dataset.enlarge }));
  }
}

for (const trigger of document.querySelectorAll(".copyable button")) {
  trigger.addEventListener("click", () => copyText(trigger, trigger.nextElementSibling));
}

const dropPrinted = () => document.querySelectorAll(".printed").forEach((node) => node.remove());
addEventListener("resize", () => tables.forEach((table) => table.pinLabels()));
addEventListener("afterprint", dropPrinted);
addEventListener("beforeprint", () => {
  dropPrinted();
  for (const table of tables.filter(({ rows }) => rows.length)) table.holder.append(printedView(table));
});

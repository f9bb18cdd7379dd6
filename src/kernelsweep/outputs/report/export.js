// Taking things away from the page: as CSV, on paper, or by the clipboard.

const MOST_PRINTED_ROWS = 500;
const PRINTED_LETTERS = 105;
const WIDEST_PRINTED_COLUMN = 32;

function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^ *[=+\-@\t\r]/.test(value) ? `'${value}` : value; // or a spreadsheet would run it
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function saveCsv(table) {
  const columns = table.columns.filter(({ added }) => !added);
  const field = ({ kind, values }, row) =>
    kind === "cell" && values[row] !== null ? repeatsOf(values[row])[0].shard : values[row];
  const rows = table.matching.map((row) => columns.map((column) => field(column, row)));
  const lines = [columns.map(({ name }) => name), ...rows].map((row) => `${row.map(csvField).join(",")}\n`);
  const url = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  html("a", { href: url, download: `${table.key}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

// Paper cannot scroll, so a wide table becomes several, whose rows have the same numbers.
function printedView(table) {
  const rows = table.matching.slice(0, MOST_PRINTED_ROWS);
  const blocks = [];
  let room = 0;
  for (const column of table.shown) {
    const longest = Math.max(column.name.length, ...rows.map((row) => shownText(column.values[row]).length));
    const letters = Math.min(longest, WIDEST_PRINTED_COLUMN) + 2;
    if (letters > room) {
      blocks.push([]);
      room = PRINTED_LETTERS;
    }
    blocks.at(-1).push(column);
    room -= letters;
  }
  const line = (tag, texts) => html("tr", {}, ...texts.map((text) => html(tag, {}, text)));
  const block = (columns) => {
    const body = rows.map((row, place) => line("td", [place + 1, ...columns.map(({ values }) => shownText(values[row]))]));
    const head = line("th", ["row", ...columns.map(({ name }) => name)]);
    return html("table", {}, html("thead", {}, head), html("tbody", {}, ...body));
  };
  const rest = rows.length < table.matching.length ? " Save the table as CSV for the rest." : "";
  const note = html("p", { class: "quiet" }, `${table.countText(0, rows.length)}.${rest}`);
  return html("div", { class: "printed" }, note, ...blocks.map(block));
}

async function copyText(trigger, source) {
  getSelection().selectAllChildren(source);
  let copied = true;
  try {
    await navigator.clipboard.writeText(source.textContent);
  } catch {
    copied = document.execCommand("copy"); // a page that is not served securely has no navigator.clipboard
  }
  trigger.textContent = copied ? "Copied" : "Selected: press Ctrl+C";
  setTimeout(() => (trigger.textContent = "Copy"), 3000);
}

// The address is `#place?speedup.size=%3E100&row=speedup:3`: where the reader is, the tables' states, the dialog.

const dialog = byId("cell");
let place = "";
let opened = {};

// The table and the row that "speedup:3" names.
function rowAt(text) {
  const [, key, row] = (text ?? "").match(/^(.*):(\d+)$/) ?? [];
  const table = tables.find((each) => each.key === key);
  return table?.rows.includes(Number(row)) ? [table, Number(row)] : [];
}

function address() {
  const states = tables.flatMap((table) => Object.entries(table.state).map(([name, value]) => [table.key + name, value]));
  const query = String(new URLSearchParams([...states, ...Object.entries(opened).filter(([, value]) => value)]));
  return `#${place}${query && `?${query}`}`;
}

const keepAddress = () => history.replaceState(history.state, "", address());

function goTo(id) {
  place = id;
  history.pushState(null, "", address());
  byId(id)?.scrollIntoView();
}

function dialogContent() {
  const [table, row] = rowAt(opened.row);
  if (table) return rowView(table, row, opened.side ?? "");
  const trigger = [...document.querySelectorAll("[data-enlarge]")].find((each) => each.dataset.enlarge === opened.figure);
  const image = trigger?.closest("figure").querySelector("img");
  return image ? [html("img", { class: "enlarged", src: image.src, alt: image.alt })] : [];
}

function showDialog() {
  const content = dialogContent();
  if (!content.length) {
    opened = {};
    return dialog.close();
  }
  byId("cell-content").replaceChildren(...content);
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function openDialog(what) {
  opened = what;
  history.pushState({ isDialog: true }, "", address());
  showDialog();
}

function followAddress() {
  const [, id, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const pairs = [...new URLSearchParams(query)];
  for (const table of tables) {
    const own = pairs.filter(([name]) => [".", "~"].some((sign) => name.startsWith(table.key + sign)));
    table.state = Object.fromEntries(own.map(([name, value]) => [name.slice(table.key.length), value]));
  }
  if (id !== place) byId(id)?.scrollIntoView();
  place = id;
  opened = Object.fromEntries(pairs.filter(([name]) => ["row", "side", "figure"].includes(name)));
  showDialog();
}

addEventListener("popstate", followAddress);
dialog.addEventListener("close", () => {
  if (dialog.open || !Object.keys(opened).length) return; // Back closed it
  opened = {};
  if (history.state?.isDialog) history.back();
  else keepAddress();
});

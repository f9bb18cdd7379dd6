// The address is `#place?speedup.size=%3E100&row=speedup:1x9k`: where the reader is, the tables' states, the dialog.

const dialog = byId("cell");
let place = "";
let opened = {};

// The table and the row that `Table.nameOfRow` gave this name.
function rowAt(text) {
  const table = tables.find(({ key }) => text?.startsWith(`${key}:`));
  const row = table?.rows.find((each) => table.nameOfRow(each) === text);
  return row === undefined ? [] : [table, row];
}

function address() {
  const states = views.flatMap((table) => Object.entries(table.state).map(([name, value]) => [table.key + name, value]));
  const query = String(new URLSearchParams([...states, ...Object.entries(opened).filter(([, value]) => value)]));
  return `#${place}${query && `?${query}`}`;
}

const keepAddress = () => history.replaceState(history.state, "", address());

function goTo(id) {
  place = id;
  history.pushState({}, "", address());
  byId(id)?.scrollIntoView();
}

function dialogContent() {
  const [table, row] = rowAt(opened.row);
  if (table) return rowView(table, row, opened.side ?? "");
  if (opened.row) return [html("h2", {}, "This run does not have the row that the link names.")];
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

function openDialog(what, where = place) {
  place = where;
  opened = what;
  history.pushState({ isDialog: true }, "", address());
  showDialog();
}

function followAddress() {
  const [, id, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const pairs = [...new URLSearchParams(query)];
  for (const table of views) {
    const own = pairs.filter(([name]) => [".", "~"].some((sign) => name.startsWith(table.key + sign)));
    table.state = Object.fromEntries(own.map(([name, value]) => [name.slice(table.key.length), value]));
  }
  // The browser itself returns to where the reader was at an address that has been seen.
  if (!history.state) {
    byId(id)?.scrollIntoView();
    history.replaceState({}, "");
  }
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

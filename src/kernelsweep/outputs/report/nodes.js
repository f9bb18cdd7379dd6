"use strict";
// Data reaches the page only as text nodes and attributes, never as markup.

const AXES = [
  "study", "algorithm", "case", "axes", "backend", "toolchain", "variant", "size", "timing", "width", "dtype", "cores",
  "device",
];
const byId = (id) => document.getElementById(id);
const collator = new Intl.Collator("en", { numeric: true });

function lazyLines(id) {
  const lines = byId(id).textContent.split("\n");
  const parsed = [];
  return (index) => (parsed[index] ??= JSON.parse(lines[index]));
}
const pooled = lazyLines("pool-data");
const repeatsOf = lazyLines("cell-data");
const words = JSON.parse(byId("words").textContent);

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

// As findings and figures have it, such as "N-body" for "nbody".
const nameOf = (value) => (Object.hasOwn(words.names, value) ? words.names[value] : value);

// Short, and the same for the same text. This is FNV-1a.
function digest(text) {
  let hash = 0xcbf29ce484222325n;
  for (const letter of text) hash = BigInt.asUintN(64, (hash ^ BigInt(letter.codePointAt(0))) * 0x100000001b3n);
  return hash.toString(36);
}

const shownText = (value) => (typeof value === "number" ? shortNumber(value) : (value ?? ""));
const flagMeanings = (flags) =>
  flags.split(";").map((flag) => (Object.hasOwn(words.flags, flag) ? `${flag}: ${words.flags[flag]}` : flag));

// What a typed filter matches: the value itself, and the text that the page shows for it.

const MULTIPLES = { "": 1, k: 1e3, m: 1e6, g: 1e9, t: 1e12, ki: 2 ** 10, mi: 2 ** 20, gi: 2 ** 30 };
const RATE = /^([kmgt]?)(b|flop|iop)\/?s$/;
const SECONDS = { s: 1, ms: 1e-3, us: 1e-6, ns: 1e-9 };
const QUANTITY = /^([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(.*)$/;
// A word of a search. A number, its unit and a sign before it are one.
const WORD = /(?:[<>=]+\s*)?[\d,.]+\s+(?:[kmgt]?(?:b|flop|iop)\/?s|[kmg]i?b?|b|[mun\u00b5\u03bc]?s|%)(?!\S)|\S+/gi;

const plainUnit = (unit) => unit.toLowerCase().replace(/[\u00b5\u03bc]/, "u");
const splitQuantity = (text) => plainUnit(text).replace(/[,\s]/g, "").match(QUANTITY) ?? [];

// In a column's unit. "16,384", "16 KiB", "2^14" and "1.6384e4" are one number, and "1 ms" is 0.001 in seconds.
function quantity(text, columnUnit = "") {
  const [, digits, typed] = splitQuantity(text);
  const [number, own] = [Number(digits), plainUnit(columnUnit)];
  if (digits === undefined || typed === own) return number;
  if (/^\^\d+$/.test(typed)) return number ** Number(typed.slice(1));
  const [rate, ownRate] = [typed.match(RATE), own.match(RATE)];
  if (rate) return rate[2] === ownRate?.[2] ? (number * MULTIPLES[rate[1]]) / MULTIPLES[ownRate[1]] : NaN;
  if (Object.hasOwn(SECONDS, typed)) return Number(((number * SECONDS[typed]) / SECONDS[own]).toPrecision(12));
  if (typed === "%") return own === "x" ? number / 100 : NaN;
  if (typed === "x") return own === "%" ? number * 100 : NaN;
  return number * MULTIPLES[typed.replace(/b$/, "")];
}

// The value as it is stored, and as findings and figures name it: "nbody" and "N-body".
const spellings = (value) => [value ?? "", nameOf(value ?? "")].map((text) => String(text).trim().toLowerCase());

function equalsNumber(text, { unit }) {
  const number = quantity(text, unit);
  return (value) => value !== null && (value === number || quantity(shortNumber(value)) === number);
}

function containsText(text) {
  const part = text.trim().toLowerCase();
  // A compiler's flag starts a word, so "-G" is not in "Test-GPU". A number is whole, so 32 is not in "k=132".
  const start = /^-+[a-z]/.test(part) ? "(?<!\\S)" : /^\d/.test(part) ? "(?<!\\d)" : "";
  const end = /^\d+$/.test(part) ? "(?!\\d)" : "";
  const pattern = new RegExp(start + part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + end);
  return (value) => spellings(value).some((each) => pattern.test(each));
}

function valueTest(column, filter) {
  const [, operator, operand] = filter.match(/^\s*(<=|>=|!=|<|>|=)?(.*)$/s);
  if (filter.trim() === "*") return (value) => value !== null;
  if (operator === "!=") {
    const equals = valueTest(column, `=${operand}`);
    return (value) => !equals(value);
  }
  if (operator === "=" && (column.kind !== "number" || !operand.trim())) {
    return (value) => spellings(value).includes(operand.trim().toLowerCase());
  }
  if (column.kind !== "number") return containsText(filter);
  if (!operand.trim()) return () => true; // the number is still to be typed
  if (!operator || operator === "=") return equalsNumber(operand, column);
  const limit = quantity(operand, column.unit);
  const relation = (value) => (value < limit ? "<" : value > limit ? ">" : value === limit ? "=" : "none");
  return (value) => value !== null && operator.includes(relation(value));
}

// For each word, a test of a row. A comparison such as "<50%" goes to the first column that has its unit.
function searchTests(text, columns) {
  return (text.match(WORD) ?? []).map((word) => {
    const operand = word.replace(/^[<>=]+/, "");
    const hasUnit = ({ kind, unit }) => kind === "number" && unit && !Number.isNaN(quantity(operand, unit));
    const isComparison = operand !== word && splitQuantity(operand)[2];
    const searched = isComparison ? columns.filter(hasUnit).slice(0, 1) : columns;
    const tests = searched.map((column) => [column.values, valueTest(column, word)]);
    return (row) => tests.some(([values, test]) => test(values[row]));
  });
}

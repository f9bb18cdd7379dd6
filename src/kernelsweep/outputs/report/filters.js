// What a typed filter matches: the value itself, and the text that the page shows for it.

const UNITS = { "": 1, k: 1e3, m: 1e6, g: 1e9, ki: 2 ** 10, mi: 2 ** 20, gi: 2 ** 30 };
const QUANTITY = /^([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)((?:[kmg]i?)?)b?$/;

// "16,384", "16 KiB" and "1.6384e4" are one number.
function quantity(text) {
  const found = text.toLowerCase().replace(/[,\s]/g, "").match(QUANTITY);
  return found ? Number(found[1]) * UNITS[found[2]] : NaN;
}

function containsTest(text) {
  const [part, number] = [text.trim().toLowerCase(), quantity(text)];
  // A compiler's flag starts a word: "-G" is not found in "Test-GPU".
  const start = /^-+[a-z]/.test(part) ? " " : "";
  return (value) => {
    if (typeof value !== "number") return (start + (value ?? "")).toLowerCase().includes(start + part);
    return value === number || String(value).includes(part) || shortNumber(value).includes(part);
  };
}

function valueTest(kind, filter) {
  const [, operator, operand] = filter.match(/^\s*(<=|>=|!=|<|>|=)?(.*)$/s);
  if (filter.trim() === "*") return (value) => value !== null;
  if (operator === "!=") {
    const equals = valueTest(kind, `=${operand}`);
    return (value) => !equals(value);
  }
  if (kind === "number" && operator && operand.trim()) {
    const limit = quantity(operand);
    const relation = (value) => (value < limit ? "<" : value > limit ? ">" : value === limit ? "=" : "none");
    const isAsShown = (value) => operator === "=" && quantity(shortNumber(value)) === limit;
    return (value) => value !== null && (operator.includes(relation(value)) || isAsShown(value));
  }
  if (operator === "=") return (value) => String(value ?? "").trim().toLowerCase() === operand.trim().toLowerCase();
  if (kind === "number" && operator) return () => true; // the number is still to be typed
  return containsTest(filter);
}

// A test for each word, where a number and its unit are one.
const searchTests = (text) => (text.match(/[\d,.]+\s+(?:[kmg]i?b?|b)(?!\S)|\S+/gi) ?? []).map(containsTest);

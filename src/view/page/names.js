// Names of functions: telling them apart, shortening them and matching them.

const LONGEST_LABEL = 64;
const LONGEST_HINT = 28;

/** Gives each function a label that no other has. @param {FunctionRow[]} functions */
export function labelFunctions(functions) {
  for (const row of functions) row.label = row.brief;
  for (const twins of sameLabels(functions)) {
    const sorted = twins
      .map((row) => ({ row, text: row.name.replace(/\w+::/g, "") }))
      .sort((a, b) => (a.text < b.text ? -1 : Number(a.text > b.text)));
    sorted.forEach(({ row, text }, at) => {
      const shared = Math.max(
        ...[at - 1, at + 1].map((other) => sharedLength(text, sorted[other]?.text)),
      );
      if (row.name.length <= LONGEST_LABEL) row.label = row.name;
      else row.label += ` [${argumentAt(text, shared)}]`;
    });
  }
  for (const twins of sameLabels(functions)) {
    const place = /** @type {const} */ (["module", "source"]).find(
      (key) => new Set(twins.map((row) => row[key] || twins[0][key])).size === twins.length,
    );
    twins.forEach((row, at) => (row.label += place ? ` [${row[place]}]` : ` #${at + 1}`));
  }
  for (const row of functions) if (row.aliases) row.label += " ≡";
}

/** @param {string} text */
function sharedLength(text, other = "") {
  let length = 0;
  while (length < other.length && text[length] === other[length]) length++;
  return length;
}

/** The argument of a template or a function that holds this place, without its own arguments. @param {string} name @param {number} place */
function argumentAt(name, place) {
  for (let before = ""; before !== name;) {
    before = name;
    // Lists that lie wholly on one side of the place are blanked, innermost first.
    name = name.replace(/<[^<>()]*>|\([^<>()]*\)/g, (list, start) =>
      start < place && place < start + list.length ? list : "\n".repeat(list.length),
    );
  }
  const text = `${name.slice(0, place).split(/[<(,]/).at(-1)}${name.slice(place).split(/[>),]/)[0]}`;
  // Names may differ first in their return type, after which comes the name itself.
  const words = text
    .replaceAll("\n", "")
    .replace(/ \S*::.*/, "")
    .trim();
  return words.length > LONGEST_HINT ? `…${words.slice(-LONGEST_HINT)}` : words;
}

/** @param {FunctionRow[]} functions */
function sameLabels(functions) {
  /** @type {Map<string, FunctionRow[]>} */
  const groups = new Map();
  for (const row of functions)
    if (row.listed && !groups.get(row.label)?.push(row)) groups.set(row.label, [row]);
  return [...groups.values()].filter((twins) => twins.length > 1);
}

/** A label's scopes, each with its `::`, and last the function itself. @param {string} label */
export function scopesOf(label) {
  const parts = [];
  let [depth, start] = [0, 0];
  for (const { 0: mark, index } of label.matchAll(/operator\W+|::|\+(?=0x)|[<({[\]})>]/g)) {
    if ("<({[".includes(mark)) depth++;
    else if (">)}]".includes(mark)) depth--;
    else if (mark.startsWith("operator") && !depth) break;
    else if (!depth) parts.push(label.slice(start, (start = index + mark.length)));
  }
  return [...parts, label.slice(start)];
}

/** What a function's label leaves out. @param {FunctionRow} row */
export function particulars({ name, label, module, source, remark, aliases }) {
  const folded = aliases && `the same code as ${aliases.join(", ")}`;
  return [module, source, remark, folded, name !== label && name].filter(Boolean).join(" · ");
}

/** @param {FunctionRow} row */
function spellings({ name, brief, label, symbol = name, aliases = [] }) {
  return [
    name,
    brief,
    label,
    symbol,
    brief.replaceAll("<…>", ""),
    symbol.replace(/(?<=\w)\.(?!so\b).*/, ""),
    ...aliases,
  ];
}

/** A test for a shell pattern. @param {string} pattern */
function globTest(pattern) {
  const pieces = pattern
    .split("*")
    .map((piece) => piece.replace(/[\\^$.+()[\]{}|]/g, "\\$&").replaceAll("?", "."));
  // Each piece takes its first place for good, or a pattern with many stars would take for ever.
  const inner = pieces.slice(1, -1).map((piece, at) => `(?=(.*?${piece}))(?:\\${at + 1})`);
  const last = pieces.length > 1 ? `.*${pieces.at(-1)}` : "";
  const expression = new RegExp(`^${pieces[0]}${inner.join("")}${last}$`, "su");
  return (/** @type {string} */ text) => expression.test(text);
}

/** Which functions `--hide` would match. @param {FunctionRow[]} functions @param {string[]} patterns */
export function hiddenBy(functions, patterns) {
  const tests = patterns.map(globTest);
  return functions.map(
    (row) =>
      !!row.listed &&
      [...spellings(row), row.module, row.module_file ?? row.module].some((text) =>
        tests.some((is) => is(text)),
      ),
  );
}

/**
 * Which functions have that text in their name, in any case. With a `*` it is a pattern for the
 * whole name as well.
 * @param {FunctionRow[]} functions @param {string} text
 */
export function foundBy(functions, text) {
  const wanted = text.trim().toLowerCase();
  if (!wanted) return null;
  const fits = wanted.includes("*") ? globTest(wanted) : () => false;
  /** @param {string} spelling */
  const matches = (spelling) => spelling.includes(wanted) || fits(spelling);
  return functions.map(
    (row) => !!row.listed && spellings(row).some((spelling) => matches(spelling.toLowerCase())),
  );
}

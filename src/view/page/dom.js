// The page's building blocks. Strings only ever become text nodes, never markup.
import { choice, choiceList, choose, watch } from "./state.js";
import { count } from "./words.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
export function shape(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} Made
 * @param {Made} made
 * @param {Record<string, string | number>} attributes
 * @param {Child[]} children
 */
function filled(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  for (const child of children) if (child) made.append(child);
  return made;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} label @param {() => void} act @param {Record<string, string>} attributes */
export function button(label, act, attributes = {}) {
  const made = element("button", { type: "button", ...attributes }, label);
  made.addEventListener("click", act);
  return made;
}

/**
 * A row of buttons for one of the reader's choices. With a single option it is hidden.
 * @param {string} label @param {string} key
 * @param {[text: string, value: string, title?: string][]} options
 * @param {Record<string, string>} also what else a press changes
 */
export function switcher(label, key, options, also = {}) {
  const buttons = options.map(([text, value, title = ""]) =>
    button(text, () => choose({ ...also, [key]: value }), { value, title }),
  );
  const attributes = { class: "switcher", role: "group", "aria-label": label };
  const made = element("div", attributes, ...buttons);
  made.hidden = options.length < 2;
  watch([key], () => showPressed(made, choice(key)));
  return made;
}

/** @param {HTMLElement} group @param {string} value */
export function showPressed(group, value) {
  for (const one of group.querySelectorAll("button")) one.ariaPressed = String(one.value === value);
}

/** Replaces what a container holds, and leaves the focus inside it. @param {HTMLElement} container @param {Child[]} children */
export function refill(container, ...children) {
  const buttons = () => [...container.querySelectorAll("button")];
  const focused = buttons().findIndex((one) => one === document.activeElement);
  container.replaceChildren();
  filled(container, {}, children);
  if (focused >= 0) (buttons()[focused] ?? buttons().at(-1))?.focus({ preventScroll: true });
}

/**
 * The first few of a list, and a button for more.
 * @template Item
 * @param {Item[]} items @param {number} limit @param {(shown: Item[]) => Child} show
 */
export function firstOf(items, limit, show) {
  const made = element("div");
  const more = button(`Show more of ${count(items.length)}`, () => fill((limit *= 4)), {
    class: "more",
  });
  /** @param {number} most */
  const fill = (most) => refill(made, show(items.slice(0, most)), items.length > most && more);
  fill(limit);
  return made;
}

/**
 * A line that opens to show more. The URL remembers which are open.
 * @param {string} id @param {Child[]} line @param {() => Child[]} make
 */
export function unfolding(id, line, make) {
  const body = element("div", { class: "unfolded" });
  const made = element("details", {}, element("summary", { class: "call" }, ...line), body);
  made.open = choiceList("open").includes(id);
  const fill = () => made.open && !body.hasChildNodes() && refill(body, ...make());
  fill();
  made.addEventListener("toggle", () => {
    fill();
    const others = choiceList("open").filter((other) => other !== id);
    if (made.open === choiceList("open").includes(id)) return;
    choose({ open: made.open ? [...others, id] : others }, "replace");
  });
  return made;
}

/** @param {string} id @param {string} title @param {string} remark @param {Child[]} children */
export function section(id, title, remark, ...children) {
  const heading = element("header", {}, element("h2", {}, title), element("p", {}, remark));
  return element("section", { id, class: "card" }, heading, ...children);
}

/** @param {[string, string][]} rows @param {string} kind */
export function figures(rows, kind = "figures") {
  const pairs = rows.map(([label, value]) =>
    element("div", {}, element("dt", {}, label), element("dd", {}, value)),
  );
  return element("dl", { class: kind }, ...pairs);
}

/** @param {Child[]} cells */
export function tableRow(cells) {
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

/** The first column names a row and the others are figures. @param {string[]} headings @param {Child[][]} rows */
export function table(headings, rows) {
  const head = element("tr", {}, ...headings.map((text) => element("th", {}, text)));
  const body = element("tbody");
  for (const cells of rows) body.append(tableRow(cells));
  return element("table", {}, element("thead", {}, head), body);
}

/** A figure above a bar that shows its share. @param {string} text @param {number} share */
export function gauged(text, share) {
  return element("span", { class: "gauged", style: `--share: ${Math.min(share, 1) || 0}` }, text);
}

/** @param {string} colour */
export function swatch(colour) {
  return element("i", { class: "swatch", style: `background: ${colour}` });
}

/** @param {[string, string][]} entries each a name and its colour */
export function legend(entries) {
  const items = entries.map(([name, colour]) => element("li", {}, swatch(colour), name));
  return element("ul", { class: "legend" }, ...items);
}

/**
 * @param {{clientX: number, clientY: number}} at
 * @param {string} title
 * @param {[string, string][]} rows
 */
export function showTooltip(at, title, rows, subtitle = "") {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(
    element("strong", {}, title),
    element("small", {}, subtitle),
    figures(rows),
  );
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const left = Math.min(at.clientX + 14, document.documentElement.clientWidth - width - 8);
  const top = at.clientY + height + 26 < innerHeight ? at.clientY + 18 : at.clientY - height - 18;
  tooltip.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}

/** @param {HTMLElement} target @param {string} title @param {[string, string][]} rows */
export function withTooltip(target, title, rows) {
  target.addEventListener("pointermove", (event) => showTooltip(event, title, rows));
  target.addEventListener("pointerleave", hideTooltip);
  return target;
}

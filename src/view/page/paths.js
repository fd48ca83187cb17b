// Call paths as text, and lists of them.
import { element, firstOf, gauged } from "./dom.js";
import { currentView } from "./view.js";

const FIRST_PATHS = 5;

/** A call path that wraps, outermost first, with its last function stressed. @param {Profile} profile @param {number[]} path */
export function pathText(profile, path) {
  const { hidden } = currentView(profile);
  const labels = path.filter((row) => !hidden?.[row]).map((row) => profile.functions[row].label);
  const last = element("b", {}, labels.pop() ?? "[outside]");
  return element("span", { class: "path" }, labels.map((label) => `${label} › `).join(""), last);
}

/**
 * Paths under a heading, each after its figure. Nothing where there are none.
 * @template Item
 * @param {Profile} profile @param {string} heading @param {Item[]} items
 * @param {(item: Item) => [path: number[], figure: string, share: number]} describe
 */
export function pathList(profile, heading, items, describe) {
  /** @param {Item} item */
  const line = (item) => {
    const [path, figure, share] = describe(item);
    return element("li", { class: "call" }, gauged(figure, share), pathText(profile, path));
  };
  const list = firstOf(items, FIRST_PATHS, (shown) =>
    element("ol", { class: "calls" }, ...shown.map(line)),
  );
  return items.length > 0 && element("div", { class: "paths" }, element("h3", {}, heading), list);
}

// Colours and canvases, which follow the theme.
import { byId } from "./dom.js";
import { scopesOf } from "./names.js";

const HUES = [255, 160, 310, 90, 205, 15, 125, 280, 55, 345];
/** @type {Map<string, string>} */
const NAMED = new Map();
const WARM_HUE = 55;
const SLOWER_HUE = 25;
const FASTER_HUE = 245;

export const ROW = 22;
export const FILL_INK = "#231a12";

/** @param {string} name a custom property of page.css */
export function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name);
}

/** @param {() => void} redraw @param {HTMLElement} target */
export function redrawOnChange(target, redraw) {
  let width = 0;
  new ResizeObserver(() => {
    if (width === target.clientWidth) return;
    width = target.clientWidth;
    requestAnimationFrame(redraw);
  }).observe(target);
  addEventListener("themechange", redraw);
}

export function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  /** @param {boolean} dark */
  const apply = (dark) => {
    root.classList.toggle("dark", dark);
    dispatchEvent(new Event("themechange"));
  };
  apply(system.matches);
  system.addEventListener("change", () => apply(system.matches));
  byId("theme").addEventListener("click", () => apply(!isDark()));
}

function isDark() {
  return document.documentElement.classList.contains("dark");
}

/** From 0 to 1, and always the same for a name. @param {string} name */
function scatter(name) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x1000193);
  return (hash >>> 8) / 2 ** 24;
}

/**
 * A fill that FILL_INK can be read on, in either theme.
 * @param {number} hue @param {number} strength from 0 to 1
 */
function fill(hue, strength, chroma = 0.07 + 0.11 * strength) {
  const palest = isDark() ? 0.82 : 0.91;
  return `oklch(${palest + (0.7 - palest) * strength} ${chroma} ${hue})`;
}

/** The costliest module is warm. @param {number} rank */
function moduleHue(rank) {
  return rank ? HUES[(rank - 1) % HUES.length] : WARM_HUE;
}

/**
 * @param {number} rank its module's, by cost @param {string} name
 * @param {number} heat its own cost, as a share of the costliest function's
 */
export function functionFill(rank, name, heat) {
  const strength = 0.78 * Math.sqrt(heat) + 0.22 * scatter(name);
  return rank
    ? fill(moduleHue(rank), strength, 0.05 + 0.08 * strength)
    : fill(WARM_HUE + 50 * (0.6 - strength), strength);
}

/** @param {number} change as a share of the larger side, from -1 to 1 */
export function changeFill(change) {
  const strength = Math.min(Math.abs(change), 1) ** 0.8;
  return fill(change > 0 ? SLOWER_HUE : FASTER_HUE, strength, 0.15 * strength);
}

/** The colour of a state, scope or step, which it keeps throughout the page. @param {string} name */
export function namedColour(name) {
  if (!NAMED.has(name)) NAMED.set(name, `oklch(0.79 0.11 ${HUES[NAMED.size % HUES.length]})`);
  return String(NAMED.get(name));
}

/** @param {number} rank */
export function moduleColour(rank) {
  return `oklch(0.74 0.14 ${moduleHue(rank)})`;
}

/** Sizes and clears a canvas, for drawing in CSS pixels. @param {HTMLCanvasElement} canvas @param {number} height */
export function blank(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `12px ${themed("--sans")}`;
  pen.letterSpacing = "0.01px"; // turns off ligatures, which would make 0x1 into 0×1
  pen.textBaseline = "middle";
  return pen;
}

/** @param {CanvasRenderingContext2D} pen @param {Box} box @param {string} colour */
export function paintBox(pen, { x, y, width }, colour) {
  pen.fillStyle = colour;
  if (width < 5) {
    pen.fillRect(x, y, Math.max(width - 0.5, 0.5), ROW - 1);
    return;
  }
  pen.beginPath();
  pen.roundRect(x, y, width - 1, ROW - 1, 3);
  pen.fill();
}

/**
 * Ever shorter forms of a name: without its outer scopes, with its class cut short, and alone.
 * @param {string} name
 */
function* shortenings(name) {
  yield name;
  const scopes = scopesOf(name);
  for (let first = 1; first < scopes.length - 1; first++) yield scopes.slice(first).join("");
  const [own, owner] = scopes.toReversed();
  if (owner?.endsWith("::"))
    for (const length of [12, 8, 4])
      if (owner.length > length + 3) yield `${owner.slice(0, length)}…::${own}`;
  if (owner) yield own;
}

/**
 * Writes as much of a name as fits, and the detail only where both do.
 * @param {CanvasRenderingContext2D} pen @param {Box} box
 * @param {string} ink @param {string} name @param {string} detail
 */
export function labelBox(pen, { x, y, width }, ink, name, detail) {
  const room = width - 11;
  let [text, size] = ["", 0];
  for (text of shortenings(name)) if ((size = pen.measureText(text).width) <= room) break;
  const shortest = text;
  // Overloads differ at their end, so that is kept where there is room for both ends.
  for (let length = text.length; size > room; size = pen.measureText(text).width) {
    length = Math.min(length - 1, Math.floor((length * room) / size));
    if (length < 2) return;
    const tail = length >= 10 && /[)\]]( const)?$/.test(shortest) ? length >> 1 : 0;
    text = `${shortest.slice(0, length - tail)}…${shortest.slice(shortest.length - tail)}`;
  }
  pen.fillStyle = ink;
  pen.fillText(text, x + 5, y + ROW / 2);
  if (size + pen.measureText(detail).width + 10 > room) return;
  pen.globalAlpha = 0.65;
  pen.fillText(detail, x + size + 13, y + ROW / 2);
  pen.globalAlpha = 1;
}

/** @template {Box} Found @param {Found[]} boxes @param {MouseEvent} event */
export function boxAt(boxes, { offsetX, offsetY }) {
  return boxes.find(
    ({ x, y, width }) => offsetY >= y && offsetY < y + ROW && offsetX >= x && offsetX < x + width,
  );
}

/** Each module's rank, the costliest first. @param {Profile} profile */
export function rankModules({ functions, figures: whole }) {
  const { cpu, self } = whole.functions.self;
  /** @type {Map<string, number>} */
  const costs = new Map();
  for (const row of whole.order) {
    const { module } = functions[row];
    costs.set(module, (costs.get(module) ?? 0) + (cpu ?? self)[row]);
  }
  return new Map([...costs].sort((a, b) => b[1] - a[1]).map(([name], rank) => [name, rank]));
}

/** Round times at which to mark an axis, each with its label. @param {number} from @param {number} length @param {number} width in pixels */
function* axisTicks(from, length, width) {
  const least = (length * 110) / width;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((times) => times * power >= least) ?? 10);
  const [unit, size] = step >= 1e8 ? ["s", 1e9] : ["ms", 1e6];
  const digits = Math.max(0, Math.ceil(Math.log10(size / step)));
  for (let ns = Math.ceil(from / step) * step; ns < from + length; ns += step)
    yield {
      x: Math.round(((ns - from) / length) * width),
      label: `${(ns / size).toFixed(digits)} ${unit}`,
    };
}

/** Draws them, and leaves the pen muted. @param {CanvasRenderingContext2D} pen @param {number} from @param {number} length */
export function drawAxis(pen, from, length) {
  const { clientWidth: width, clientHeight: height } = pen.canvas;
  for (const { x, label } of axisTicks(from, length, width)) {
    pen.fillStyle = themed("--line");
    pen.fillRect(x, 0, 1, height);
    pen.fillStyle = themed("--muted");
    if (x + 60 < width) pen.fillText(label, x + 5, ROW / 2);
  }
}

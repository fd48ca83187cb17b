// Colours and canvases, which follow the theme.
import { byId } from "./dom.js";

const HUES = [255, 160, 310, 90, 205, 15, 125, 280, 55, 345];
/** @type {Map<string, string>} */
const NAMED = new Map();
const OUTER_SCOPE = /^.*?(::|\+(?=0x))/; // or the module of an unnamed function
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

/** @param {number} before @param {number} after */
export function changeFill(before, after) {
  const size = Math.abs(after - before) / Math.max(before, after, 1);
  return fill(after > before ? SLOWER_HUE : FASTER_HUE, size ** 0.8, 0.15 * size ** 0.8);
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
 * Writes as much of a name as fits, giving up its outer scopes first, and the detail only where both do.
 * @param {CanvasRenderingContext2D} pen @param {Box} box
 * @param {string} ink @param {string} name @param {string} detail
 */
export function labelBox(pen, { x, y, width }, ink, name, detail) {
  const room = width - 11;
  let text = name;
  let size = pen.measureText(text).width;
  for (; size > room && OUTER_SCOPE.test(name); size = pen.measureText(text).width)
    text = name = name.replace(OUTER_SCOPE, "");
  for (let length = name.length; size > room; size = pen.measureText(text).width) {
    length = Math.min(length - 1, Math.floor((length * room) / size));
    if (length < 2) return;
    text = `${name.slice(0, length)}…`;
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

// The flame graph: draws frames on a canvas, and answers the pointer and the keyboard.
import { button, element, hideTooltip, showTooltip } from "./dom.js";
import { pathTo } from "./frames.js";
import {
  FILL_INK,
  ROW,
  blank,
  boxAt,
  labelBox,
  paintBox,
  redrawOnChange,
  themed,
} from "./paint.js";

/** @import { Frame } from "./frames.js" */
/** @typedef {Box & {frame: Frame}} FrameBox */

/**
 * @typedef {object} Look how frames are presented
 * @property {(frame: Frame) => number} weight
 * @property {(frame: Frame) => string} fill
 * @property {(frame: Frame) => boolean} faded
 * @property {(frame: Frame) => string} label
 * @property {(frame: Frame) => string} detail
 * @property {(frame: Frame) => [string, [string, string][], string]} tooltip
 * @property {(frame: Frame) => void} zoom asks for that frame to be shown
 * @property {(frame: Frame) => void} hide
 */

const FIRST_ROWS = 24;
const MOST_ROWS = 16 * FIRST_ROWS; // browsers limit a canvas's height; zooming reaches what lies deeper
const LEAST_WIDTH = 0.5;
const CRUMBS = 4;

export class Flame {
  canvas = element("canvas", {
    tabindex: "0",
    role: "application",
    "aria-label":
      "Flame graph. Arrow keys move, Enter zooms in, Backspace zooms out, and H hides a function.",
  });
  crumbs = element("nav", { class: "crumbs", "aria-label": "Zoom" });
  deeper = button("", () => this.showMoreRows(), { class: "more" });
  rows = FIRST_ROWS;
  /** @type {FrameBox[]} */
  boxes = [];
  /** Where frames too narrow to draw lie, lest the gap be read as self time. @type {Box[]} */
  slivers = [];
  /** @type {FrameBox | undefined} */
  cursor;

  /** @param {Frame} root @param {Look} look */
  constructor(root, look) {
    this.top = root;
    this.look = look;
    this.outline = element("div", { class: "outline", hidden: "" });
    this.view = element("div", { class: "flame" }, this.canvas, this.outline);
    const { canvas } = this;
    canvas.addEventListener("pointermove", (event) => this.point(boxAt(this.boxes, event), event));
    canvas.addEventListener("pointerleave", () => this.point(undefined));
    canvas.addEventListener("blur", () => this.point(undefined));
    canvas.addEventListener("click", (event) => this.enter(boxAt(this.boxes, event)));
    canvas.addEventListener("keydown", (event) => this.press(event));
    redrawOnChange(this.view, () => this.draw());
  }

  /** @param {Frame} frame */
  show(frame) {
    this.top = frame;
    this.draw();
  }

  /** The graph is shorter after a zoom, so its top may have left the screen. @param {Frame} frame */
  zoom(frame) {
    this.look.zoom(frame);
    this.crumbs.scrollIntoView({ block: "nearest" });
  }

  /** Zooms in on a box, or out from the top one. @param {FrameBox | undefined} box */
  enter(box) {
    if (!box) return;
    const frame = box.frame === this.top ? (box.frame.parent ?? box.frame) : box.frame;
    this.zoom(frame);
    if (frame === box.frame && !matchMedia("(prefers-reduced-motion)").matches) this.growFrom(box);
  }

  /** @param {Box} box */
  growFrom({ x, y, width }) {
    const transform = [
      `translate(${x}px, ${y}px) scaleX(${width / this.canvas.clientWidth})`,
      "none",
    ];
    this.canvas.animate({ transform }, { duration: 160, easing: "ease-out" });
  }

  showMoreRows() {
    this.rows *= 2;
    this.draw();
  }

  /** Fills `boxes` row by row, and tells whether more rows would follow. */
  layOut() {
    const { weight } = this.look;
    const width = this.canvas.clientWidth;
    const scale = width / (weight(this.top) || Infinity);
    this.boxes = [{ frame: this.top, x: 0, y: 0, width }];
    this.slivers = [];
    for (const parent of this.boxes) {
      const y = parent.y + ROW;
      const children = parent.frame.children();
      const shown = children.filter((child) => weight(child) * scale >= LEAST_WIDTH);
      if (shown.length && y >= this.rows * ROW) return true;
      let x = parent.x;
      for (const frame of shown.sort((a, b) => weight(b) - weight(a))) {
        this.boxes.push({ frame, x, y, width: weight(frame) * scale });
        x += weight(frame) * scale;
      }
      const rest = parent.x + children.reduce((sum, child) => sum + weight(child), 0) * scale - x;
      if (rest >= 1) this.slivers.push({ x, y, width: rest });
    }
    return false;
  }

  draw() {
    if (!this.canvas.clientWidth) return;
    this.point(undefined);
    this.deeper.hidden = !this.layOut();
    this.deeper.disabled = this.rows >= MOST_ROWS;
    this.deeper.textContent = this.deeper.disabled ? "Zoom in to go deeper" : "Show deeper frames";
    this.paint();
    this.showCrumbs();
  }

  paint() {
    const { look } = this;
    const lowest = Math.max(this.boxes[this.boxes.length - 1].y, this.slivers.at(-1)?.y ?? 0);
    const pen = blank(this.canvas, lowest + ROW);
    const [muted, plain] = ["--muted", "--track"].map(themed);
    for (const sliver of this.slivers) paintBox(pen, sliver, plain);
    for (const box of this.boxes) {
      const { frame } = box;
      const faded = look.faded(frame);
      paintBox(pen, box, faded ? plain : look.fill(frame));
      if (box.width > 28)
        labelBox(pen, box, faded ? muted : FILL_INK, look.label(frame), look.detail(frame));
    }
  }

  showCrumbs() {
    const path = [rootOf(this.top), ...pathTo(this.top)];
    const shown = path.filter((_, at) => !at || at >= path.length - CRUMBS);
    /** @type {HTMLElement[]} */
    const crumbs = shown.map((frame) =>
      button(this.look.label(frame), () => {
        this.zoom(frame);
        this.canvas.focus({ preventScroll: true });
      }),
    );
    if (shown.length < path.length) crumbs.splice(1, 0, element("span", {}, "…"));
    const hint = "Click a frame to zoom in, and the top one to zoom out.";
    this.crumbs.replaceChildren(...(this.top.parent ? crumbs : [hint]));
  }

  /** @param {FrameBox | undefined} box @param {MouseEvent} [event] */
  point(box, event) {
    this.cursor = box;
    this.outline.hidden = !box;
    this.canvas.style.cursor = box ? "pointer" : "";
    if (!box) return hideTooltip();
    this.outline.style.cssText = `left: ${box.x}px; top: ${box.y}px; width: ${box.width}px`;
    if (!event) this.outline.scrollIntoView({ block: "nearest" });
    const { left, top } = this.outline.getBoundingClientRect();
    showTooltip(event ?? { clientX: left, clientY: top + 10 }, ...this.look.tooltip(box.frame));
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const from = this.cursor ?? this.boxes[0];
    /** @param {number} step */
    const beside = (step) => {
      const box = this.boxes[this.boxes.indexOf(from) + step];
      return box?.y === from.y ? box : undefined;
    };
    /** @type {Record<string, () => FrameBox | undefined | void>} */
    const keys = {
      ArrowUp: () => this.boxes.find(({ frame }) => frame === from.frame.parent) ?? from,
      ArrowDown: () => {
        if (from.y + ROW >= this.rows * ROW && this.rows < MOST_ROWS) this.showMoreRows();
        const below = this.boxes.find(({ frame }) => frame.parent === from.frame);
        return below ?? this.boxes.find(({ frame }) => frame === from.frame);
      },
      ArrowLeft: () => beside(-1) ?? from,
      ArrowRight: () => beside(1) ?? from,
      Enter: () => this.enter(from),
      Backspace: () => this.enter(this.boxes[0]),
      Escape: () => {
        const { top } = this;
        this.zoom(rootOf(top));
        return this.boxes.find(({ frame }) => frame === top);
      },
      h: () => this.look.hide(from.frame),
    };
    if (!Object.hasOwn(keys, event.key) || event.altKey || event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    this.point(keys[event.key]() ?? this.boxes[0]);
  }
}

/** @param {Frame} frame */
function rootOf(frame) {
  while (frame.parent) frame = frame.parent;
  return frame;
}

// Scopes, pauses and states as they followed one another, a track or two for each thread.
import { button, element, hideTooltip, legend, section, showTooltip } from "./dom.js";
import {
  FILL_INK,
  ROW,
  blank,
  boxAt,
  labelBox,
  paintBox,
  redrawOnChange,
  namedColour,
  drawAxis,
} from "./paint.js";
import { watch } from "./state.js";
import { chosenRange, chosenThreads } from "./view.js";
import { count, duration } from "./words.js";

/** @typedef {{name: string, start: number, ns: number}} Span */
/** @typedef {{heading: string, spans: Span[]}} Row */

const MOST_TIMELINE_ROWS = 300;
const LEGEND_SPANS = 10;
const NARROWEST_NS = 100;

/** Puts each span in the first row that has room. @param {Thread["spans"]} spans */
function stacked(spans) {
  /** @type {Span[][]} */
  const rows = [];
  /** @type {number[]} */
  const ends = [];
  for (const [name, , start, ns] of spans.sort((a, b) => a[2] - b[2] || b[3] - a[3])) {
    while (ends.length && ends[ends.length - 1] <= start) ends.pop();
    (rows[ends.length] ??= []).push({ name, start, ns });
    ends.push(start + ns);
  }
  return rows;
}

/** @param {Thread[]} threads @returns {Row[]} */
function timelineRows(threads) {
  return threads.flatMap(({ name, spans }) => {
    const rows = [true, false].flatMap((state) =>
      stacked(spans.filter((span) => span[1] === state)),
    );
    if (!rows.length) return [];
    return [{ heading: name, spans: [] }, ...rows.map((row) => ({ heading: "", spans: row }))];
  });
}

class Timeline {
  canvas = element("canvas", {
    tabindex: "0",
    role: "application",
    "aria-label": "Timeline. Plus and minus zoom, the arrow keys pan, and Escape shows all.",
  });
  /** @type {(Box & {span: Span})[]} */
  boxes = [];

  /** @param {Row[]} rows */
  constructor(rows) {
    const spans = rows.flatMap((row) => row.spans);
    this.rows = rows;
    this.first = spans.reduce((least, { start }) => Math.min(least, start), Infinity);
    this.last = spans.reduce(
      (most, { start, ns }) => Math.max(most, start + ns),
      this.first + NARROWEST_NS,
    );
    this.from = this.first;
    this.length = this.last - this.first;
    const { canvas } = this;
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerleave", hideTooltip);
    canvas.addEventListener("dblclick", (event) => {
      const span = boxAt(this.boxes, event)?.span;
      if (span) this.show(span.start - span.ns / 8, span.ns * 1.25);
    });
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("keydown", (event) => this.press(event));
    redrawOnChange(canvas, () => this.draw());
  }

  /** @param {number} from @param {number} length */
  show(from, length) {
    this.length = Math.min(Math.max(length, NARROWEST_NS), this.last - this.first);
    this.from = Math.min(Math.max(from, this.first), this.last - this.length);
    this.draw();
  }

  /** @param {number} factor @param {number} anchor the point that stays, from 0 to 1 */
  zoom(factor, anchor = 0.5) {
    const length = Math.max(this.length / factor, NARROWEST_NS);
    this.show(this.from + (this.length - length) * anchor, length);
  }

  /** @param {number} share of the width */
  pan(share) {
    this.show(this.from + this.length * share, this.length);
  }

  /** @param {PointerEvent} event */
  move(event) {
    if (event.buttons) this.pan(-event.movementX / this.canvas.clientWidth);
    const span = boxAt(this.boxes, event)?.span;
    if (!span) return hideTooltip();
    showTooltip(event, span.name, [
      ["Starts at", `${count(span.start / 1e6)} ms`],
      ["Takes", duration(span.ns)],
    ]);
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(Math.exp(-event.deltaY / 200), event.offsetX / this.canvas.clientWidth);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.key === "+" || event.key === "=") this.zoom(2);
    else if (event.key === "-") this.zoom(0.5);
    else if (event.key === "ArrowLeft") this.pan(-0.2);
    else if (event.key === "ArrowRight") this.pan(0.2);
    else if (event.key === "Escape") this.show(0, Infinity);
  }

  draw() {
    if (!this.canvas.clientWidth) return;
    const height = (this.rows.length + 1) * ROW;
    const pen = blank(this.canvas, height);
    drawAxis(pen, this.from, this.length);
    this.rows.forEach(({ heading }, at) => pen.fillText(heading, 4, (at + 1.55) * ROW));
    this.boxes = this.rows.flatMap(({ spans }, at) => this.layOut(spans, (at + 1) * ROW));
    for (const box of this.boxes) {
      paintBox(pen, box, namedColour(box.span.name));
      if (box.width > 28) labelBox(pen, box, FILL_INK, box.span.name, duration(box.span.ns));
    }
  }

  /** The visible spans, without those that lie inside a pixel already taken. @param {Span[]} spans @param {number} y */
  layOut(spans, y) {
    const width = this.canvas.clientWidth;
    const boxes = [];
    let taken = 0;
    for (const span of spans) {
      const x = Math.max(((span.start - this.from) / this.length) * width, 0);
      const right = Math.min(((span.start + span.ns - this.from) / this.length) * width, width);
      if (right < taken || x > width) continue;
      boxes.push({ span, x, y, width: Math.max(right - x, 1.5) });
      taken = Math.max(right, x + 1);
    }
    return boxes;
  }
}

/** @param {Meters} meters @param {Profile} profile */
export function timelineSection({ dropped_spans: dropped }, profile) {
  const { threads } = profile;
  const rows = timelineRows(threads);
  if (!rows.length) return null;
  const timeline = new Timeline(rows);
  watch(["thread", "from", "to"], () => {
    const chosen = chosenThreads(profile);
    const shown = chosen ? timelineRows(threads.filter((_, row) => chosen.has(row))) : rows;
    const [from, to] = chosenRange(profile) ?? [0, Infinity];
    timeline.rows = shown.slice(0, MOST_TIMELINE_ROWS);
    timeline.show(from, to - from);
  });
  const remarks = ["Drag to pan. Ctrl and the wheel, or a double click, zoom."];
  if (dropped) remarks.push(`The ${count(dropped)} earliest spans were not kept.`);
  if (rows.length > MOST_TIMELINE_ROWS)
    remarks.push(`Of ${count(rows.length)} rows the first are shown; the Chrome trace has all.`);
  const controls = element(
    "div",
    { class: "switcher" },
    button("Zoom in", () => timeline.zoom(2)),
    button("Zoom out", () => timeline.zoom(0.5)),
    button("Show all", () => timeline.show(0, Infinity)),
  );
  const names = new Set(rows.flatMap(({ spans }) => spans.map(({ name }) => name)));
  const key = legend([...names].slice(0, LEGEND_SPANS).map((name) => [name, namedColour(name)]));
  const bar = element("div", { class: "controls" }, controls);
  return section("timeline", "Timeline", remarks.join(" "), bar, timeline.canvas, key);
}

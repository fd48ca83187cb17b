// Reads the profile that the page carries, and builds the sections that it has data for.
import { byId, element, hideTooltip } from "./dom.js";
import { Explorer } from "./explorer.js";
import { FunctionTable } from "./functions.js";
import { heapSection, heapShapeSection } from "./heap.js";
import { linesSection } from "./lines.js";
import { locksSection } from "./locks.js";
import {
  bootSection,
  countersSection,
  histogramsSection,
  scopesSection,
  utilizationSection,
} from "./meters.js";
import { labelFunctions } from "./names.js";
import { showNarrowing } from "./narrowing.js";
import { followTheme } from "./paint.js";
import { slowestSection } from "./slowest.js";
import { choice, choose, followHistory, watch } from "./state.js";
import { summary } from "./summary.js";
import { threadsSection } from "./threads.js";
import { timeSection } from "./time_axis.js";
import { timelineSection } from "./timeline.js";
import { NARROWING, currentView } from "./view.js";

/** @param {Profile} profile */
function treeSections(profile) {
  if (!profile.figures.order.length) return [];
  return [
    timeSection(profile),
    new Explorer(profile).section(),
    new FunctionTable(profile).section(),
  ];
}

/** Says of a section that narrowing leaves it as it is. @template {HTMLElement | null | false} Part @param {Profile} profile @param {Part} part */
function ofWholeRun(profile, part) {
  if (!part) return part;
  const badge = element("span", { class: "badge" }, "whole recording");
  part.querySelector("h2")?.after(badge);
  watch(NARROWING, () => {
    const { threads, range } = currentView(profile);
    badge.hidden = !threads && !range;
  });
  return part;
}

/** @param {Profile} profile */
function sectionsOf(profile) {
  const { meters } = profile;
  if (!meters) return treeSections(profile);
  const sums = [scopesSection, countersSection, histogramsSection, utilizationSection];
  return [
    ofWholeRun(profile, bootSection(meters)),
    ...treeSections(profile),
    linesSection(profile),
    slowestSection(profile),
    heapSection(profile),
    ofWholeRun(profile, heapShapeSection(profile)),
    ofWholeRun(profile, locksSection(profile)),
    threadsSection(profile),
    timelineSection(meters, profile),
    ...sums.map((make) => ofWholeRun(profile, make(meters))),
  ];
}

/** The fragment holds the reader's choices, so a link must not replace it. @param {HTMLElement} part */
function linkTo(part) {
  const link = element("a", { href: `#at=${part.id}` }, part.querySelector("h2")?.textContent);
  link.addEventListener("click", (event) => {
    event.preventDefault();
    choose({ at: part.id });
    part.scrollIntoView();
  });
  return link;
}

/** @param {Profile} profile */
function showProfile(profile) {
  document.title = `${profile.run.command} · tare`;
  labelFunctions(profile.functions);
  showNarrowing(profile);
  byId("sections").append(summary(profile));
  for (const part of sectionsOf(profile)) {
    if (!part) continue;
    byId("sections").append(part);
    byId("contents").append(linkTo(part));
  }
  // The canvases have their heights two frames from now.
  const scroll = () =>
    choice("at") && !scrollY && document.getElementById(choice("at"))?.scrollIntoView();
  requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(scroll)));
}

followTheme();
followHistory();
addEventListener("wheel", hideTooltip);
showProfile(JSON.parse(byId("profile").textContent ?? ""));

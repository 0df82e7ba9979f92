// Pages over time. Positions are percentages, so the chart takes any width and its text one size.

import { h, svg } from "./dom.js";
import { counted, number } from "./format.js";

const LINES = 4;
const percent = (share) => `${(100 * share).toFixed(2)}%`;

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 3, 4, 5, 6, 8, 10].map((n) => n * power).find((step) => step >= least);
}

function clock(time, span) {
  const parts = { hour: "numeric", minute: "2-digit" };
  if (span < 600_000) parts.second = "2-digit";
  if (span > 86_400_000) Object.assign(parts, { month: "short", day: "numeric" });
  return new Date(time).toLocaleString([], parts);
}

/** A bucket's tasks count from its end, which is the start of the next. */
function runningTotals({ timeline, created_at, ended_at }) {
  const start = Date.parse(created_at);
  const end = Math.max(ended_at ? Date.parse(ended_at) : Date.now(), start + 1);
  let total = 0;
  const points = timeline.map(({ count }, index) => {
    const until = timeline[index + 1] ? Date.parse(timeline[index + 1].at) : end;
    return { time: Math.min(Math.max(until, start), end), total: (total += count) };
  });
  return [{ time: start, total: 0 }, ...points];
}

export function pagesOverTime(execution) {
  const points = runningTotals(execution);
  const [first, last] = [points[0], points.at(-1)];
  if (!last.total) return h("p.chart-gap.muted", "No page has been recorded.");
  const span = last.time - first.time;
  const step = roundStep(last.total / LINES);
  const x = ({ time }) => (time - first.time) / span;
  const y = ({ total }) => 1 - total / (step * LINES);
  const line = `M${points.map((point) => `${x(point).toFixed(4)} ${y(point).toFixed(4)}`).join("L")}`;

  const grid = Array.from({ length: LINES + 1 }, (_, n) => {
    const level = percent(1 - n / LINES);
    const label = (n * step).toLocaleString("en", { notation: "compact" });
    return [
      svg("line", { x1: 0, x2: "100%", y1: level, y2: level }),
      svg("text", { x: -10, y: level, dy: 4, "text-anchor": "end" }, label),
    ];
  });
  const times = ["start", "middle", "end"].map((anchor, n) =>
    svg("text", { x: percent(n / 2), y: "100%", dy: 22, "text-anchor": anchor, class: anchor },
      clock(first.time + (span * n) / 2, span)));
  const readings = points.slice(1).map((point, n) =>
    svg("g", { class: "reading" },
      svg("title", {}, `${number(point.total)} by ${clock(point.time, span)}`),
      svg("rect", { x: percent(x(points[n])), width: percent(x(point) - x(points[n])), height: "100%" }),
      svg("circle", { cx: percent(x(point)), cy: percent(y(point)), r: 4 })));

  const label = `${counted(last.total, "page")} between ${clock(first.time, span)} and ${clock(last.time, span)}`;
  return h("div.chart", svg("svg", { role: "img", "aria-label": label }, grid, times,
    svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
      svg("path", { class: "area", d: `${line}V1H0Z` }),
      svg("path", { class: "line", d: line })),
    readings));
}

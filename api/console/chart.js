// A chart of values over time, as dots or a line. It is drawn again when its width changes.

import { faint, fill, h, number, time } from "./dom.js";

export function chart(label, points, { isLine = false } = {}) {
  if (!points.length) return faint("Nothing to show yet.");
  const box = h("div.chart", { role: "img", "aria-label": label });
  const observer = new ResizeObserver(() =>
    box.isConnected
      ? fill(box, draw(points, isLine, box.clientWidth, box.clientHeight))
      : observer.disconnect(),
  );
  observer.observe(box);
  return box;
}

function draw(points, isLine, width, height) {
  const times = points.map(([at]) => Date.parse(at));
  const values = points.map(([, value]) => value);
  const ticks = roundTicks(Math.min(...values, isLine ? Infinity : 0), Math.max(...values));
  const x = scale(Math.min(...times), Math.max(...times), 48, width - 8);
  const y = scale(ticks[0], ticks.at(-1), height - 24, 8);
  const places = times.map((at, index) => [x(at), y(values[index])]);
  const dot = ([cx, cy], index) =>
    h(
      "circle",
      { cx, cy, r: 2.5 },
      h("title", null, `${number(values[index])} at ${time(points[index][0])}`),
    );
  return h(
    "svg",
    null,
    ticks.map((tick) => [
      h("line", { x1: 48, x2: width - 8, y1: y(tick), y2: y(tick) }),
      h("text", { x: 42, y: y(tick) + 4, "text-anchor": "end" }, number(tick)),
    ]),
    h("text", { x: 48, y: height - 4 }, time(points[0][0])),
    h("text", { x: width - 8, y: height - 4, "text-anchor": "end" }, time(points.at(-1)[0])),
    isLine && h("polyline", { points: places.join(" ") }),
    places.map(dot),
  );
}

function scale(least, most, start, end) {
  return (value) => start + (end - start) * (most > least ? (value - least) / (most - least) : 0.5);
}

function roundTicks(least, most) {
  const rough = (most - least || 1) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((times) => unit * times >= rough);
  const first = Math.floor(least / step);
  const count = Math.max(Math.ceil(most / step) - first, 1);
  return Array.from({ length: count + 1 }, (_, at) => (first + at) * step);
}

// One look for every chart, on top of uPlot.

import { $, colour, element, swatch } from "./dom.js";

const HEIGHT = 170;
const FONT = "11px system-ui, sans-serif";
// The default of three decimals would label small ticks 0.
const TICK_FORMAT = { maximumSignificantDigits: 12 };
export const WHOLE_STEPS = [1, 2, 5, 10];

const paths = {
  line: uPlot.paths.linear(),
  steps: uPlot.paths.stepped({ align: 1 }),
  dots: () => null,
};

function axis(label, steps) {
  const line = () => colour("line");
  return {
    label,
    incrs: steps,
    font: FONT,
    labelFont: FONT,
    labelSize: 16,
    stroke: () => colour("muted"),
    grid: { stroke: line, width: 1 },
    ticks: { show: false },
    values: (_, splits) => splits.map((value) => value.toLocaleString("en", TICK_FORMAT)),
  };
}

function series({ tint, shape = "line", fill }) {
  const paint = () => colour(tint);
  return {
    stroke: paint,
    fill: fill ? paint : null,
    width: fill ? 0 : 2,
    paths: paths[shape],
    points: { show: shape === "dots", size: 10, fill: paint },
  };
}

/** Stroke a line between two points that are given in the chart's own units. */
export function stroke(plot, [x0, y0], [x1, y1], tint, dashed = false) {
  const { ctx } = plot;
  ctx.save();
  ctx.strokeStyle = colour(tint);
  ctx.lineWidth = (dashed ? 1.25 : 2) * devicePixelRatio;
  ctx.setLineDash(dashed ? [4 * devicePixelRatio, 3 * devicePixelRatio] : []);
  ctx.beginPath();
  ctx.moveTo(plot.valToPos(x0, "x", true), plot.valToPos(y0, "y", true));
  ctx.lineTo(plot.valToPos(x1, "x", true), plot.valToPos(y1, "y", true));
  ctx.stroke();
  ctx.restore();
}

/** Return the highest of `least` and `values`, with a little room above. */
export const ceiling = (least, values) => 1.08 * Math.max(least, ...values);

export class Chart {
  #box;
  #plot = null;
  #layout = null;
  #picture = null;

  constructor(id) {
    this.#box = $(id);
    new ResizeObserver(() => this.#plot?.setSize(this.#size())).observe(this.#box);
  }

  /**
   * Draw a picture, which has:
   *   x: {label, values, range, steps?} and y: {label, range, steps?}
   *   series: [{label, tint, values, shape?, fill?}], the first drawn on top
   *   keys?: further {label, tint} for the legend
   *   overlay?: a function that draws on the plot
   */
  show(picture) {
    this.#picture = picture;
    const layout = JSON.stringify(picture, (key, value) =>
      key === "values" || key === "range" ? undefined : value,
    );
    if (layout !== this.#layout) this.#build(layout);
    this.#plot.setData([picture.x.values, ...picture.series.map((s) => s.values).reverse()]);
  }

  /** Show words in place of a picture. */
  say(words) {
    this.#clear(null, element("p", "empty", words));
  }

  #size() {
    return { width: this.#box.clientWidth, height: HEIGHT };
  }

  #clear(layout, ...children) {
    this.#plot?.destroy();
    this.#plot = null;
    this.#layout = layout;
    this.#box.replaceChildren(...children);
  }

  #build(layout) {
    const { x, y, series: lines, keys = [] } = this.#picture;
    this.#clear(layout);
    const options = {
      ...this.#size(),
      padding: [6, 14, 0, 0],
      legend: { show: false },
      cursor: { show: false },
      scales: {
        x: { time: false, range: () => this.#picture.x.range },
        y: { range: () => this.#picture.y.range },
      },
      axes: [
        { ...axis(x.label, x.steps), size: 20, space: x.steps ? 20 : 55 },
        { ...axis(y.label, y.steps), size: 46, space: 22 },
      ],
      series: [{}, ...lines.map(series).reverse()],
      hooks: { draw: [(plot) => this.#picture.overlay?.(plot)] },
    };
    this.#plot = new uPlot(options, [[], ...lines.map(() => [])], this.#box);
    const items = [...lines, ...keys].map((s) => element("li", "", swatch(s.tint), s.label));
    this.#box.append(element("ul", "legend", ...items));
  }
}

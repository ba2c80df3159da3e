// A small chart of one player's last minute: rung, cap, buffer and waits.

import { element } from "./dom.js";

const SPAN_MS = 60_000;
// Above the 30 s and one segment that dash.js buffers at its top rung.
const FULL_BUFFER_S = 40;
const WAIT_TINTS = { stalled: "bad", startup: "series-4" };

export class Timeline {
  canvas = element("canvas");
  #samples = [];
  #topKbps;
  #size = [0, 0];
  #isOnShow = false;

  constructor(topKbps) {
    this.#topKbps = topKbps;
    new ResizeObserver(([{ contentRect }]) => {
      this.#size = [contentRect.width, contentRect.height];
      [this.canvas.width, this.canvas.height] = this.#size.map((px) => px * devicePixelRatio);
    }).observe(this.canvas);
    new IntersectionObserver((entries) => {
      this.#isOnShow = entries.at(-1).isIntersecting;
    }).observe(this.canvas);
  }

  /** Add {state, kbps, capKbps, bufferS}, which holds until the next. What is missing is not drawn. */
  add(sample) {
    const atMs = performance.now();
    this.#samples.push({ ...sample, atMs });
    while (this.#samples[0].atMs < atMs - SPAN_MS) this.#samples.shift();
  }

  /** `colour` gives the value of a colour's name in the style sheet. */
  draw(colour) {
    if (!this.#isOnShow) return;
    const [width, height] = this.#size;
    const context = this.canvas.getContext("2d");
    const nowMs = performance.now();
    const x = (sample) => width * (1 - (nowMs - (sample?.atMs ?? nowMs)) / SPAN_MS);
    const y = (share) => height - (height - 4) * Math.min(share, 1);
    const each = (visit) => this.#samples.forEach((s, i) => visit(s, x(s), x(this.#samples[i + 1])));
    const area = (tint, alpha, shareOf) => {
      context.beginPath();
      each((sample, left, right) => {
        const top = y(shareOf(sample) || 0);
        if (top < height) context.rect(left, top, right - left, height - top);
      });
      Object.assign(context, { fillStyle: colour(tint), globalAlpha: alpha }).fill();
    };
    const steps = (tint, dashes, key) => {
      context.beginPath();
      let isJoined = false;
      each((sample, left, right) => {
        if (sample[key]) {
          const level = y(sample[key] / this.#topKbps);
          context[isJoined ? "lineTo" : "moveTo"](left, level);
          context.lineTo(right, level);
        }
        isJoined = Boolean(sample[key]);
      });
      context.setLineDash(dashes);
      Object.assign(context, { strokeStyle: colour(tint), globalAlpha: 1, lineWidth: 2 }).stroke();
    };

    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    area("series-2", 0.25, (sample) => sample.bufferS / FULL_BUFFER_S);
    for (const [state, tint] of Object.entries(WAIT_TINTS)) area(tint, 0.8, (s) => s.state === state);
    steps("series-0", [], "kbps");
    steps("series-1", [3, 3], "capKbps");
  }
}

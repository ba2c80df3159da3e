// The charts over time. `history` is one cell's reports, oldest first.

import { WAYS, loadOf, measure, nodeTimeS } from "./cell.js";
import { Chart, WHOLE_STEPS, ceiling, stroke } from "./chart.js";
import { seriesColour } from "./dom.js";
import { shifted } from "./numbers.js";

const SAMPLES_SHOWN = 120;
const SHORTEST_SPAN_S = 10;

const [load, levels, shares, latency] = ["load", "level", "share", "latency"].map(
  (name) => new Chart(`${name}-chart`),
);

export function showTrends(history, way) {
  const recent = history.slice(-SAMPLES_SHOWN);
  const cell = recent.at(-1);
  const values = recent.map(nodeTimeS);
  const range = [values[0], Math.max(values.at(-1), values[0] + SHORTEST_SPAN_S)];
  const x = { label: "time (s)", values, range };
  const line = (label, read, shape) => ({ label, shape, tint: "series-0", values: recent.map(read) });

  const wanted = line(`${WAYS[way]} demand`, (report) => shifted(loadOf(report, way), 2));
  const loads = {
    x,
    y: { label: "% of PRBs", range: [0, ceiling(100, wanted.values)] },
    series: [wanted],
    keys: [{ label: "capacity", tint: "muted" }],
    overlay: (plot) => stroke(plot, [range[0], 100], [range[1], 100], "muted", true),
  };
  if (wanted.values.some((value) => value !== null)) load.show(loads);
  else load.say("The load is unknown.");

  const level = line(`${WAYS[way]} level in force`, (report) => report.levels[way], "steps");
  if (way || level.values.some(Boolean) || !recent.some((report) => report.players.playing)) {
    const y = { label: "level", range: [-0.2, cell.signal_levels - 0.8], steps: WHOLE_STEPS };
    levels.show({ x, y, series: [level] });
  } else {
    const playing = line("playing", (report) => report.players.playing, "steps");
    const capped = line("capped", (report) => report.players.capped, "steps");
    const y = { label: "players", range: [0, ceiling(4, playing.values)], steps: WHOLE_STEPS };
    levels.show({ x, y, series: [playing, { ...capped, tint: "series-2" }] });
  }

  const quotas = recent.map((report) => measure(report, "quota", way));
  const sum = (prbs) => (prbs.includes(null) ? null : prbs.reduce((a, b) => a + b));
  const stackedUpTo = (s) => quotas.map((prbs) => sum(prbs.slice(0, s + 1)));
  const stack = {
    x,
    y: { label: `${WAYS[way]} PRBs`, range: [0, cell.prbs[way]] },
    series: cell.slices.map(({ name }, s) => ({
      label: name,
      tint: seriesColour(s),
      fill: true,
      values: stackedUpTo(s),
    })),
  };
  if (quotas.flat().some((prbs) => prbs !== null)) shares.show(stack);
  else shares.say("The quotas are unknown.");

  const decision = line("one decision for all the node's cells", (report) => report.decision_ms);
  latency.show({
    x,
    y: { label: "latency (ms)", range: [0, ceiling(0.1, decision.values)] },
    series: [decision],
  });
}

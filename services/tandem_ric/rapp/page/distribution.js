// How a slice's rate or delay is distributed over the sampled rounds, with its SLA marked.

import { WAYS, bound, measure, threshold } from "./cell.js";
import { Chart, ceiling, stroke } from "./chart.js";
import { $, offer } from "./dom.js";
import { count } from "./numbers.js";

const KINDS = {
  throughput: {
    noun: "rate",
    unit: "Mbit/s",
    curves: ["served", "wanted"],
    reading: "Left of an SLA's line is a miss, unless the slice wanted no more.",
  },
  delay: {
    noun: "delay",
    unit: "ms",
    curves: ["delay"],
    reading: "Right of an SLA's line is a miss.",
  },
};

const chart = new Chart("spread-chart");
let isChosen = false;

$("subject").addEventListener("input", () => (isChosen = true));

/** Show this slice and metric from now on. */
export function follow(sliceIndex, metric) {
  $("subject").value = `${metric} ${sliceIndex}`;
  isChosen = true;
}

function offerSubjects(cell, slas) {
  const subjects = Object.entries(KINDS).flatMap(([metric, { noun }]) =>
    cell.slices.map(({ name }, s) => [`${metric} ${s}`, `${name}, ${noun}`]),
  );
  // Until someone chooses, the first SLA is the most telling.
  const first = isChosen ? null : slas[0];
  const sliceIndex = cell.slices.findIndex(({ name }) => name === first?.slice);
  offer($("subject"), subjects, first ? `${first.metric} ${sliceIndex}` : undefined);
}

export function showDistribution(history, way) {
  const cell = history.at(-1);
  const slas = cell.slas.filter((sla) => sla.direction === WAYS[way]);
  offerSubjects(cell, slas);
  const [metric, s] = $("subject").value.split(" ");
  const { noun, unit, curves, reading } = KINDS[metric];
  // A summed SLA is not judged on one cell's rate, so its line would mislead here.
  const sla = slas.find(
    (it) => !it.summed && it.metric === metric && it.slice === cell.slices[s].name,
  );

  const samples = curves.map((name) =>
    history.map((report) => measure(report, name, way)[s]).filter((value) => value !== null),
  );
  const rounds = count(samples[0].length, "sampled round");
  $("spread-hint").textContent = `How often the ${noun} was this or less, in ${rounds}. ${reading}`;
  if (!samples[0].length) {
    return chart.say(`The ${noun} is unknown: the slice sent nothing, or it is not measured.`);
  }

  // Demand can be far beyond what a cell carries, so it does not stretch the axis.
  const end = ceiling(sla ? 1.15 * threshold(sla) : 0.01, samples[0]);
  const values = [...new Set([0, end, ...samples.flat()])].sort((a, b) => a - b);
  const shareUpTo = (some, x) =>
    some.length ? (100 * some.filter((value) => value <= x).length) / some.length : null;
  chart.show({
    x: { label: `${WAYS[way]} ${noun} (${unit})`, values, range: [0, end] },
    y: { label: "% of rounds", range: [0, 102] },
    series: curves.map((label, index) => ({
      label: samples[index].length ? label : `${label} (unknown)`,
      tint: index ? "series-7" : "series-0",
      shape: "steps",
      values: values.map((x) => shareUpTo(samples[index], x)),
    })),
    keys: sla ? [{ label: `SLA ${bound(sla)}`, tint: "bad" }] : [],
    overlay: sla && ((plot) => stroke(plot, [threshold(sla), 0], [threshold(sla), 102], "bad", true)),
  });
}

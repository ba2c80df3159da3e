// Reading a cell's report. A `way` is 0 for the downlink and 1 for the uplink.

import { exact, exactPercent, percent, shifted, stated } from "./numbers.js";

export const WAYS = ["downlink", "uplink"];

const MEASURES = {
  served: ["DRB.UEThpDl", "DRB.UEThpUl"],
  wanted: ["TANDEM.WantedThpDl", "TANDEM.WantedThpUl"],
  delay: ["TANDEM.DelayDl", "TANDEM.DelayUl"],
  quota: ["TANDEM.PrbQuotaDl", "TANDEM.PrbQuotaUl"],
  used: ["RRU.PrbUsedDl", "RRU.PrbUsedUl"],
};

const GUARD_REASONS = {
  model_missing: "no model could be loaded",
  output_not_finite: "the model's output is not a number",
  unfamiliar_input: "this is unlike the model's training",
  trailing_on_slas: "the model was meeting fewer SLAs",
  slicer_failed: "the slicer failed",
  oracle_failed: "the chosen oracle failed",
};

// The words and the mood for each state of an SLA's fulfilment.
export const FULFILMENTS = {
  MET: ["met", "good"],
  AT_RISK: ["at risk", "warn"],
  VIOLATED: ["violated", "bad"],
  UNKNOWN: ["unknown", "muted"],
};

/** Return a measure for each slice, with rates in Mbit/s and null for no value. */
export function measure(cell, name, way) {
  const { unit, values } = cell.measurements[MEASURES[name][way]];
  if (!values) return cell.slices.map(() => null);
  return unit === "kbit/s" ? values.map((kbps) => shifted(kbps, -3)) : values;
}

export const loadOf = (cell, way) => cell.load?.[way] ?? null;
export const nodeTimeS = (cell) => ((cell.tick + 1) * cell.tick_ms) / 1000;

/** Return which rule is deciding in the slicer's or oracle's place and why, or "" if none is. */
export function guardReason(cell) {
  const explain = (why) =>
    `${why === "oracle_failed" ? "built-in oracle" : "priority rule"} decides: ` +
    (GUARD_REASONS[why] ?? why);
  return [...new Set(cell.guard.filter(Boolean))].map(explain).join("; ");
}

export const attainedPercent = (sla) => percent(sla.attained, 2, [sla.target]);

/** Return an SLA's threshold in the unit that `measure` uses. */
export const threshold = (sla) => shifted(sla.threshold, sla.metric === "delay" ? 0 : -3);

export const bound = (sla) =>
  sla.metric === "delay" ? `≤ ${stated(threshold(sla))} ms` : `≥ ${stated(threshold(sla))} Mbit/s`;

/** A summed SLA is judged on the sum over its cells, and its threshold is this cell's part. */
export const terms = (sla) =>
  `${sla.direction} ${bound(sla)}${sla.summed ? " (this cell's part of a sum over cells)" : ""}`;

export const promise = (sla) =>
  `${terms(sla)} in ${exactPercent(sla.target)} of ` +
  `${exact(shifted(sla.window_ms, -3))} s windows`;

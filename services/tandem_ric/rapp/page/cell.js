// Reading a cell's report. A `way` is 0 for the downlink and 1 for the uplink.

import { exact, exactPercent, percent, shifted, stated } from "./numbers.js";

export const WAYS = ["downlink", "uplink"];

const MEASURES = {
  served: ["DRB.UEThpDl", "DRB.UEThpUl"],
  wanted: ["TANDEM.WantedThpDl", "TANDEM.WantedThpUl"],
  delay: ["DRB.RlcSduDelayDl", "DRB.RlcDelayUl"],
  quota: ["TANDEM.PrbQuotaDl", "TANDEM.PrbQuotaUl"],
  used: ["RRU.PrbUsedDl", "RRU.PrbUsedUl"],
};

const GUARD_REASONS = {
  model_missing: "no model could be loaded",
  output_not_finite: "the model's output is not a number",
  unfamiliar_input: "this is unlike the model's training",
  trailing_on_slas: "the model was meeting fewer SLAs",
};

/** Return a measure for each slice, with rates in Mbit/s and null for no value. */
export function measure(cell, name, way) {
  const { unit, values } = cell.measurements[MEASURES[name][way]];
  return unit === "kbit/s" ? values.map((kbps) => shifted(kbps, -3)) : values;
}

export const nodeTimeS = (cell) => ((cell.tick + 1) * cell.tick_ms) / 1000;

/** Return why the priority rule is deciding in the model's place, or "" if it is not. */
export const guardReason = (cell) =>
  [...new Set(cell.guard.filter(Boolean))].map((why) => GUARD_REASONS[why] ?? why).join("; ");

export const attained = (sla) => (sla.windows ? sla.met / sla.windows : null);
export const isBehind = (sla) => sla.windows > 0 && attained(sla) < sla.target;
export const attainedPercent = (sla) => percent(attained(sla), 2, [sla.target]);

/** Return an SLA's threshold in the unit that `measure` uses. */
export const threshold = (sla) => shifted(sla.threshold, sla.metric === "delay" ? 0 : -3);

export const bound = (sla) =>
  sla.metric === "delay" ? `≤ ${stated(threshold(sla))} ms` : `≥ ${stated(threshold(sla))} Mbit/s`;

export const promise = (sla) =>
  `${sla.direction} ${bound(sla)} in ${exactPercent(sla.target)} of ` +
  `${exact(shifted(sla.window_ms, -3))} s windows`;

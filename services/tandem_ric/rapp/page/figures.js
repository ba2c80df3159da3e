// The panels that are numbers: the tiles at the top, the table of slices and the SLAs' bars.

import { FULFILMENTS, WAYS, attainedPercent, guardReason, loadOf } from "./cell.js";
import { measure, promise, terms, threshold } from "./cell.js";
import { $, element, orElse, rebuild, seriesColour, styled, swatch } from "./dom.js";
import { gainTile } from "./gain.js";
import { count, exactPercent, fixed, percent } from "./numbers.js";

const BEST_SCORE = 5;
// Each column's decimals, and the metric of the SLAs that it is read against.
const COLUMNS = {
  quota: [1],
  used: [1],
  wanted: [2, "throughput"],
  served: [2, "throughput"],
  delay: [1, "delay"],
};

function signalNote(cell, learner) {
  if (cell.signal === "pinned") return ["pinned by an A1 policy", "warn"];
  if (cell.signal === "expired") return ["the rApp's signal has expired", "warn"];
  if (!learner) return ["no learner yet"];
  if (learner.mode !== "learning") return [`${learner.mode} by an operator`, "warn"];
  if (learner.trials && learner.trials.intensity !== learner.trials.incumbent) {
    const { intensity } = learner.trials;
    return [intensity ? `a trial of ${intensity} times the rule` : "a trial with no signal"];
  }
  return [`${learner.learner}, after ${count(learner.rounds, "round")}`];
}

function scoreNote(history) {
  const scores = history.map((report) => report.score).filter((score) => score !== null);
  if (!scores.length) return "no UE has given a score";
  const mean = scores.reduce((a, b) => a + b) / scores.length;
  return `out of ${BEST_SCORE}, and ${fixed(mean, 2, [BEST_SCORE])} on average`;
}

function slaTile({ slas }) {
  if (!slas.length) return ["None", "set one below"];
  const inState = (state) => slas.filter((sla) => sla.fulfilment === state);
  const value = `${inState("MET").length} of ${slas.length}`;
  const others = ["VIOLATED", "AT_RISK", "UNKNOWN"].filter((state) => inState(state).length);
  if (!others.length) return [value, "all are met", "good"];
  const names = (state) => [...new Set(inState(state).map((sla) => sla.slice))].join(", ");
  const note = others.map((state) => `${FULFILMENTS[state][0]}: ${names(state)}`).join("; ");
  return [value, note, FULFILMENTS[others[0]][1]];
}

function guardTile(cell) {
  const reason = guardReason(cell);
  if (!reason) return ["Off", "steps in if the slicer or oracle fails"];
  return ["Active", reason, "warn"];
}

function signalTile(cell, learner, way) {
  const [{ levels, players }, [note, mood]] = [cell, signalNote(cell, learner)];
  if (way || levels[way] || !players.playing) return [`Level ${levels[way]}`, note, mood];
  return [`${players.capped} capped`, `of ${count(players.playing, "player")}; ${note}`, mood];
}

export function showTiles(history, learner, way) {
  const cell = history.at(-1);
  const tiles = {
    "Users' score": [fixed(cell.score, 2, [BEST_SCORE]), scoreNote(history)],
    Load: [percent(loadOf(cell, way), 0), `of ${cell.prbs[way]} ${WAYS[way]} PRBs`],
    Signal: signalTile(cell, learner, way),
    "Is it helping?": gainTile(cell, learner),
    "SLAs on target": slaTile(cell),
    Guard: guardTile(cell),
    "Loop latency": [
      `${fixed(cell.decision_ms, 2, [cell.tick_ms])} ms`,
      `of a ${cell.tick_ms} ms tick`,
      cell.decision_ms > cell.tick_ms ? "bad" : "",
    ],
  };
  const tile = ([title, [value, note, mood = ""]]) =>
    element(
      "div",
      "",
      element("dt", "", title),
      element("dd", `value ${mood}`, value),
      element("dd", "hint", note),
    );
  rebuild($("tiles"), tiles, () => Object.entries(tiles).map(tile));
}

export function showSlices(cell, way) {
  const limits = (name, metric) =>
    cell.slas
      .filter((sla) => sla.slice === name && sla.direction === WAYS[way] && sla.metric === metric)
      .map(threshold);
  const rows = cell.slices.map(({ name }, s) => [
    name,
    cell.ues[s],
    ...Object.entries(COLUMNS).map(([key, [decimals, metric]]) =>
      fixed(measure(cell, key, way)[s], decimals, limits(name, metric)),
    ),
    cell.schedulers?.[s]?.[way]?.replace("-", " ") ?? "unknown",
  ]);
  const row = ([name, ...values], s) =>
    element(
      "tr",
      "",
      element("td", "", swatch(seriesColour(s)), name),
      ...values.map((value) => element("td", "", value)),
    );
  rebuild($("slices"), rows, () => rows.map(row));
}

function slaRow(sla) {
  const [state, mood] = FULFILMENTS[sla.fulfilment];
  const comparison = `${sla.attained < sla.target ? "<" : "≥"} ${exactPercent(sla.target)}`;
  const verdict = sla.attained === null ? "unknown" : `${attainedPercent(sla)} ${comparison}`;
  // The share counts every window since the SLA was set, and may be short though it is met now.
  const tint = sla.fulfilment === "MET" && sla.attained < sla.target ? "muted" : mood;
  const subject = element("span", "", element("b", "", sla.slice), ` ${terms(sla)}`);
  const badge = element("span", `badge ${tint}`, verdict);
  const bar = element(
    "div",
    `bar ${tint}`,
    styled(element("div", "fill"), { width: exactPercent(sla.attained ?? 0) }),
    styled(element("div", "target"), { left: exactPercent(sla.target) }),
  );
  const record = element(
    "p",
    "hint",
    element("span", mood, `Fulfilment: ${state}.`),
    ` Held in ${sla.met.toLocaleString("en")} of ${count(sla.windows, "window")}`,
    sla.unknown ? `; ${sla.unknown.toLocaleString("en")} more could not be judged.` : ".",
  );
  const row = element("li", "", element("div", "spread", subject, badge), bar, record);
  row.title = promise(sla);
  return row;
}

export function showSlas({ slas }) {
  const none = "No SLA is set, so what no policy claims goes to all of the cell's UEs alike.";
  rebuild($("slas"), slas, () => orElse(slas.map(slaRow), none));
}

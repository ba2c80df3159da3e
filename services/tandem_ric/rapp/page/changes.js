// The log: what differs between one report and the next.

import { FULFILMENTS, attainedPercent, guardReason, nodeTimeS, promise } from "./cell.js";
import { $, element, orElse } from "./dom.js";
import { fixed } from "./numbers.js";

const MOST_ENTRIES = 100;
const SIGNAL_STATES = {
  live: "The rApp's signal is in force.",
  pinned: "An A1 policy pins the signal.",
  expired: "The rApp's signal expired.",
};

let entries = [];

function* slaChanges(before, now) {
  const key = (sla) => JSON.stringify([sla.policy, sla.slice, sla.direction, sla.metric]);
  const earlier = new Map(before.slas.map((sla) => [key(sla), sla]));
  for (const sla of now.slas) {
    const was = earlier.get(key(sla));
    earlier.delete(key(sla));
    // A pooled threshold moves with demand, so a new SLA is told by its count starting again.
    if (!was || sla.windows < was.windows) {
      yield { text: `SLA set on ${sla.slice}: ${promise(sla)}.` };
    } else if (sla.fulfilment !== was.fulfilment) {
      const [state, mood] = FULFILMENTS[sla.fulfilment];
      const share = sla.attained === null ? "" : `, at ${attainedPercent(sla)}`;
      yield { text: `Fulfilment of the SLA on ${sla.slice}: ${state}${share}.`, mood };
    }
  }
  for (const sla of earlier.values()) {
    yield { text: `SLA removed from ${sla.slice}: ${promise(sla)}.` };
  }
}

function* changes(before, now) {
  if (String(before.levels) !== String(now.levels)) {
    const [down, up] = now.levels;
    yield { text: `Signal levels: ${down} down, ${up} up.`, isRoutine: true };
  }
  if (before.signal !== now.signal) yield { text: SIGNAL_STATES[now.signal] };
  const reason = guardReason(now);
  if (reason !== guardReason(before)) {
    yield reason ? { text: `Guard active, ${reason}.`, mood: "warn" } : { text: "Guard off." };
  }
  yield* slaChanges(before, now);
}

function draw() {
  const row = ({ timeS, text, mood, repeats }) =>
    element(
      "li",
      "",
      element("time", "", `${fixed(timeS, 0)} s`),
      element("span", mood, text, repeats > 1 ? ` (${repeats} changes)` : ""),
    );
  $("log").replaceChildren(...orElse(entries.map(row), "Nothing has changed yet."));
}

/** Log what is new in the last report of `history`. A new history starts a new log. */
export function logChanges(history) {
  const [now, before] = [history.at(-1), history.at(-2)];
  if (!before) entries = [];
  for (const change of before ? changes(before, now) : []) {
    // The signal can change every round, and must not crowd out the rest.
    const replaced = change.isRoutine && entries[0]?.isRoutine ? entries.shift() : null;
    entries.unshift({ ...change, timeS: nodeTimeS(now), repeats: (replaced?.repeats ?? 0) + 1 });
  }
  entries = entries.slice(0, MOST_ENTRIES);
  draw();
}

// Whether signals are helping: the gain over no signal that the learner's trials have measured.

import { count, fixed } from "./numbers.js";

const signed = (gain) => `${gain > 0 ? "+" : ""}${fixed(gain, 3)}`;

function verdict({ mean, low, high }, where) {
  const note = `${signed(mean)} in score${where}; 90% interval ${signed(low)} to ${signed(high)}`;
  if (low > 0) return ["Yes", note, "good"];
  return high < 0 ? ["No", note, "bad"] : ["Unclear", note];
}

/** Return a tile's value, note and mood. */
export function gainTile(cell, learner) {
  if (learner?.gain) return verdict(learner.gain, "");
  if (learner?.node_gain) return verdict(learner.node_gain, " over this node's cells");
  if (!learner) return ["Not yet known", "no learner yet"];
  if (!learner.trials) return ["Not known", `"${learner.learner}" runs no trials`];
  if (learner.mode !== "learning" || cell.signal !== "live") {
    return ["Not yet known", "trials wait until the learner's signal is in force"];
  }
  if (cell.score === null) return ["Not yet known", "trials need scores"];
  const minutes = (learner.trials.rounds_until_known * cell.round_ticks * cell.tick_ms) / 60_000;
  return ["Not yet known", `it takes at least ${count(Math.ceil(minutes), "more minute")} of trials`];
}

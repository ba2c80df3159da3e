// What the learner expects of each of its choices, and how sure it is.

import { WAYS } from "./cell.js";
import { Chart, WHOLE_STEPS, ceiling, stroke } from "./chart.js";
import { $ } from "./dom.js";

const chart = new Chart("belief-chart");

/** Draw a mean with its interval for each choice at `places`. A mean of null is left out. */
function showIntervals({ label, places, chosen, names, mean, low, high }) {
  const dots = (name, tint, isShown) => {
    const values = places.map((place, i) => (isShown(place) ? mean[i] : null));
    return { label: name, tint, shape: "dots", values };
  };
  const across = [-0.5, places.at(-1) + 0.5];
  chart.show({
    x: { label, values: places, range: across, steps: WHOLE_STEPS },
    y: {
      label: "gain (score points)",
      range: [-ceiling(0.02, low.map((gain) => -gain)), ceiling(0.02, high)],
    },
    series: [
      dots(names[0], "series-2", (place) => place === chosen),
      dots(names[1], "series-7", (place) => place !== chosen),
    ],
    overlay(plot) {
      stroke(plot, [across[0], 0], [across[1], 0], "muted", true);
      for (const [i, place] of places.entries()) {
        const tint = place === chosen ? "series-2" : "series-7";
        if (mean[i] !== null) stroke(plot, [place, low[i]], [place, high[i]], tint);
      }
    },
  });
}

function showTrials({ incumbent, over_incumbent: arms }) {
  $("belief-hint").textContent =
    "What a weaker or stronger signal gained over the one in use, in all cells' trials (90% intervals).";
  if (!arms.some((arm) => arm.gain)) {
    return chart.say("Too few trials have ended, so the learner keeps to its rule.");
  }
  const column = (name) => arms.map((arm) => (arm.intensity === incumbent ? 0 : (arm.gain?.[name] ?? null)));
  showIntervals({
    label: "times the rule's signal",
    places: arms.map((arm) => arm.intensity),
    chosen: incumbent,
    names: ["in use", "tried"],
    mean: column("mean"),
    low: column("low"),
    high: column("high"),
  });
}

function showLevels(learner, way) {
  $("belief-hint").textContent =
    "Each level's gain in score over no signal, at this load. A shorter bar (±2σ) means it is surer.";
  const { mean, deviation } = learner.beliefs[WAYS[way]];
  const places = mean.map((_, level) => level);
  const [low, high] = [-2, 2].map((sigmas) => places.map((q) => mean[q] + sigmas * deviation[q]));
  const names = ["chosen for the next round", "other levels"];
  const label = `${WAYS[way]} signal level`;
  showIntervals({ label, places, chosen: learner.levels[way], names, mean, low, high });
}

export function showBeliefs(learner, way) {
  if (!learner) chart.say("No rApp has taken this cell yet.");
  else if (learner.trials) showTrials(learner.trials);
  else if (learner.beliefs) showLevels(learner, way);
  else chart.say(`The learner "${learner.learner}" keeps no beliefs.`);
}

// Polls the rApp for the chosen cell, and hands each report to the panels.

import { call, hasToken, keepToken, repeat } from "./api.js";
import { showBeliefs } from "./beliefs.js";
import { logChanges } from "./changes.js";
import { showDistribution } from "./distribution.js";
import { $, offer } from "./dom.js";
import { showSlas, showSlices, showTiles } from "./figures.js";
import { showForm } from "./form.js";
import { onCellChosen, showOverview } from "./overview.js";
import { showPolicies } from "./policies.js";
import { showTrends } from "./trends.js";

// Reports come once a second. Asking twice as often misses none of them.
const POLL_MS = 500;
const SAMPLES_KEPT = 600;

const main = document.querySelector("main");
let view = null;
let history = [];

function showStatus(words, mood, trouble = "") {
  Object.assign($("status"), { textContent: words, className: `badge ${mood}` });
  const aside = view ? " What you see is the last that was heard." : "";
  const banner = trouble && trouble + aside;
  // A screen reader would announce the alert again each time it is written.
  if ($("banner").textContent !== banner) $("banner").textContent = banner;
  $("banner").hidden = !trouble;
  main.classList.toggle("stale", mood !== "good");
}

function draw() {
  if (!view) return;
  const { cell, learner, overview } = view;
  const way = Number($("direction").value);
  showTiles(history, learner, way);
  showOverview(overview, cell.cell, way);
  showTrends(history, way);
  showBeliefs(learner, way);
  showSlices(cell, way);
  showSlas(cell);
  showDistribution(history, way);
  showForm(cell);
  showPolicies(cell);
}

/** Whether `now` carries on from `before`, rather than being another cell or a restarted node. */
function continues(before, now) {
  const identity = (cell) => JSON.stringify([cell.node_id, cell.cell, cell.slices]);
  return before && identity(before) === identity(now) && before.tick <= now.tick;
}

function take(latest) {
  const { cell, nodes, overview } = latest;
  const before = history.at(-1);
  showStatus(`Live, round ${cell.round.toLocaleString("en")}`, "good");
  main.hidden = $("pickers").hidden = false;
  offer($("node"), nodes.map((id) => [id, `Node ${id}`]), cell.node_id);
  offer($("cell"), overview.cells.map((number) => [number, `Cell ${number}`]), cell.cell);
  if (!continues(before, cell)) history = [];
  else if (before.round === cell.round) return;
  view = latest;
  history = [...history.slice(1 - SAMPLES_KEPT), cell];
  logChanges(history);
  draw();
}

/** The choice of cell lives in the address, so that it can be shared and reloaded. */
function choose(choice) {
  location.hash = new URLSearchParams(choice);
}

function chosen() {
  const choice = new URLSearchParams(location.hash.slice(1));
  if (!/^\d+$/.test(choice.get("cell"))) choice.delete("cell");
  return String(choice);
}

function askForToken() {
  showStatus("Locked", "warn");
  main.hidden = $("pickers").hidden = true;
  $("sign-in").hidden = false;
  $("token-refused").hidden = !hasToken();
  $("sign-in").elements.token.focus();
}

async function poll() {
  if (!$("sign-in").hidden) return;
  const choice = chosen();
  let latest;
  try {
    latest = await call("GET", `v1/live?${choice}`);
  } catch (error) {
    if (error.status === 401) return askForToken();
    return showStatus("Disconnected", "bad", `Disconnected: ${error.message}. Trying again.`);
  }
  if (choice !== chosen()) return;
  if (latest.cell) take(latest);
  else showStatus("No node", "warn", "No node is reporting. Are the emulator and the xApp running?");
}

const refresh = repeat(POLL_MS, poll);

$("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(event.target.elements.token.value.trim());
  event.target.reset();
  event.target.hidden = true;
  refresh();
});
const chooseCell = (cell) => choose({ node: $("node").value, cell });
onCellChosen(chooseCell);
$("cell").addEventListener("change", () => chooseCell($("cell").value));
$("node").addEventListener("change", () => choose({ node: $("node").value }));
addEventListener("hashchange", refresh);
addEventListener("resize", draw);
$("direction").addEventListener("change", draw);
$("subject").addEventListener("change", draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);

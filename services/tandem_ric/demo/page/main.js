// The server's ticks drive the page: each starts and stops players, and is answered with their reports.

import { $, colour, element } from "./dom.js";
import { Ue } from "./ue.js";

// Chosen: drawing more often would take the processor from the players.
const DRAW_PERIOD_MS = 1000;
// The code with which the server closes the WebSocket when another page has opened one.
const REPLACED = 4000;

const fixed = (value, digits, unit = "") =>
  value === null
    ? "Not yet known"
    : value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) + unit;
const FIGURES = {
  Stalled: (side) => fixed(side.stalled_s, 1, " s"),
  "Waited to start": (side) => fixed(side.startup_s, 1, " s"),
  "Mean kbit/s": (side) => fixed(side.mean_kbps, 0),
  "Players' score": (side) => fixed(side.player_score, 2),
  "All UEs' score": (side) => fixed(side.score, 2),
};

const ues = new Map();
let about = null;
let socket = null;
let drawnAtMs = -Infinity;

function say(status, tint, banner = "") {
  Object.assign($("status"), { textContent: status, className: `badge ${tint}` });
  Object.assign($("banner"), { textContent: banner, hidden: !banner });
}

function draw(results) {
  for (const side of ["signals", "no_ric"]) {
    const figure = ([name, value]) => element("div", "", element("dt", "", name), element("dd", "", value(results[side])));
    $(side).replaceChildren(...Object.entries(FIGURES).map(figure));
  }
  const colours = {};
  for (const ue of ues.values()) ue.draw((name) => (colours[name] ??= colour(name)));
  $("no-sessions").hidden = ues.size > 0;
  const busy = results.too_busy && `This machine is too busy for a fair comparison: ${results.too_busy}.`;
  say(`Live, ${Math.floor(results.seconds)} s`, "good", busy ?? "");
}

function onTick({ sent_at_s, sessions, results }) {
  const byUe = new Map(sessions.map((session) => [session.ue_id, session]));
  for (const session of sessions.filter(({ ue_id }) => !ues.has(ue_id))) {
    ues.set(session.ue_id, new Ue(session, about));
    $("ues").append(ues.get(session.ue_id).element);
  }
  for (const [id, ue] of ues) ue.follow(byUe.get(id));
  const reports = (side) => sessions.map(({ id, ue_id }) => [id, ues.get(ue_id).cards[side].playback.report]);
  socket.send(JSON.stringify({ sent_at_s, sides: [0, 1].map((side) => Object.fromEntries(reports(side))) }));
  if (performance.now() - drawnAtMs >= DRAW_PERIOD_MS) {
    drawnAtMs = performance.now();
    draw(results);
  }
}

function onAbout(message) {
  about = message.about;
  $("about").replaceChildren(`${about.summary} `, Object.assign(element("a", "", "The rApp's live page"), { href: about.rapp_url, target: "_blank" }));
  Object.assign(document.querySelector("main"), { hidden: false, className: "" });
}

function disconnect(status, banner) {
  if (socket) Object.assign(socket, { onmessage: null, onclose: null }).close();
  socket = null;
  for (const ue of ues.values()) ue.follow(undefined);
  document.querySelector("main").className = "stale";
  say(status, "muted", banner);
}

function connect() {
  socket = new WebSocket(`ws://${location.host}/live`);
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    (message.about ? onAbout : onTick)(message);
  };
  socket.onclose = ({ code }) =>
    disconnect("Stopped", code === REPLACED ? "The demo is now playing in another tab." : "The demo has stopped.");
}

// Browsers slow down or pause the players of a hidden tab, which would look like stalls.
function followVisibility() {
  if (document.hidden) disconnect("Paused while this tab is hidden");
  else if (!socket) connect();
}

document.addEventListener("visibilitychange", followVisibility);
followVisibility();

// One session, measured on its video element, so in the same way for every player.

import { PLAYERS } from "./players.js";

// Chosen: a player that stalls with more than this in its buffer is not waiting for the network.
const AMPLE_BUFFER_S = 1;

export class Playback {
  video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  /** "startup", "playing", "stalled" or "ended". */
  state = "startup";
  bufferS = 0;
  capKbps = null;
  failure = null;
  /** The fields of the server's `PlayerReport`. */
  report = { rung: 0, media_s: 0, played_s: 0, startup_s: 0, stalled_s: 0, starved_s: 0, has_failed: false };
  #heights;
  #stop;
  #hasStarted = false;
  #sampledAtMs = performance.now();

  /** `heights` has the picture height of each rung. */
  constructor(player, url, heights) {
    this.#heights = heights;
    this.video.addEventListener("playing", () => {
      this.#hasStarted = true;
      this.sample();
    });
    this.video.addEventListener("waiting", () => this.sample());
    this.video.addEventListener("error", () => (this.failure = this.video.error?.message ?? "media error"));
    this.#stop = PLAYERS[player](this.video, url, {
      onCap: (kbps) => (this.capKbps = kbps),
      onFailure: (why) => (this.failure = why),
    });
  }

  stop() {
    this.#stop();
    this.video.remove();
  }

  /** Count the time since the last sample for the state that was found then, and look again. */
  sample() {
    const { video, report } = this;
    const nowMs = performance.now();
    const elapsedS = (nowMs - this.#sampledAtMs) / 1000;
    this.#sampledAtMs = nowMs;
    const earlierBufferS = this.bufferS;
    const endS = this.#bufferEndS();
    this.bufferS = Math.max(endS - video.currentTime, 0);

    if (this.state === "startup") report.startup_s += elapsedS;
    if (this.state === "playing") report.played_s += elapsedS;
    if (this.state === "stalled") {
      report.stalled_s += elapsedS;
      if (earlierBufferS > AMPLE_BUFFER_S && this.failure === null) report.starved_s += elapsedS;
    }
    report.media_s = Math.min(video.currentTime, endS);
    report.rung = Math.max(this.#heights.indexOf(video.videoHeight), 0);
    report.has_failed = this.failure !== null;
    this.state = this.#state();
  }

  /** Return the end of the buffered range that is being played, or else of the one before. */
  #bufferEndS() {
    const { buffered, currentTime } = this.video;
    let endS = 0;
    for (let i = 0; i < buffered.length && buffered.start(i) <= currentTime; i++) endS = buffered.end(i);
    return endS;
  }

  #state() {
    const { video } = this;
    if (!this.#hasStarted) return "startup";
    if (video.ended) return "ended";
    // Chromium plays on for 3 s with a frozen picture while it has sound, and fires no event.
    const isStalled = video.readyState < video.HAVE_FUTURE_DATA || video.paused || this.bufferS === 0;
    return isStalled ? "stalled" : "playing";
  }
}

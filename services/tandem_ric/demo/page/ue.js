// One video UE's row, with its player on each side.

import { element } from "./dom.js";
import { Playback } from "./playback.js";
import { Timeline } from "./timeline.js";

const WAITS = { startup: ["Starting", "warn"], stalled: ["Stalled", "bad"], ended: ["Ended", "muted"] };
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 }).format;

class PlayerCard {
  playback = null;
  #status = element("span");
  #screen = element("div", "screen");
  #about;
  #timeline;

  constructor(name, about) {
    this.#about = about;
    this.#timeline = new Timeline(about.rung_kbps.at(-1));
    const heading = element("p", "", element("b", "", name), this.#status);
    this.element = element("div", "card player", heading, this.#screen, this.#timeline.canvas);
  }

  play(player, url) {
    this.playback = new Playback(player, url, this.#about.heights);
    this.#screen.append(this.playback.video);
  }

  stop() {
    this.playback?.stop();
    this.playback = null;
  }

  sample() {
    this.playback?.sample();
    const { state, bufferS, capKbps } = this.playback ?? {};
    // A cap that is above the ladder holds nothing back.
    const binds = capKbps < this.#about.rung_kbps.at(-1);
    this.#timeline.add({ state, bufferS, kbps: this.#kbps(), capKbps: binds ? capKbps : null });
  }

  draw(cqi, colour) {
    [this.#status.textContent, this.#status.className] = this.#words(cqi);
    this.#timeline.draw(colour);
  }

  #kbps() {
    return this.playback?.state === "playing" ? this.#about.rung_kbps[this.playback.report.rung] : null;
  }

  #words(cqi) {
    if (!this.playback) return ["Not watching", "muted"];
    const { state, bufferS, failure } = this.playback;
    if (failure) return [`Failed: ${failure}`, "bad"];
    return WAITS[state] ?? [`${whole(this.#kbps())} kbit/s, buffer ${whole(bufferS)} s, CQI ${cqi}`, "muted"];
  }
}

export class Ue {
  session = null;

  constructor({ ue_id, player, format }, about) {
    const name = `UE ${ue_id}, ${player} on ${format}`;
    this.cards = [new PlayerCard(name, about), new PlayerCard(name, about)];
    this.element = element("div", "ue sides", ...this.cards.map((card) => card.element));
    this.element.style.order = ue_id;
  }

  /** Play the server's `session` on both sides, or nothing if there is none. */
  follow(session) {
    if (session?.id !== this.session?.id) {
      for (const card of this.cards) card.stop();
      // The player that is made first starts a little sooner, so the sides take turns.
      const sides = session ? [session.id % 2, 1 - (session.id % 2)] : [];
      for (const side of sides) this.cards[side].play(session.player, session.urls[side]);
      this.element.classList.toggle("idle", !session);
    }
    this.session = session;
    for (const card of this.cards) card.sample();
  }

  draw(colour) {
    for (const card of this.cards) card.draw(this.session?.cqi, colour);
  }
}

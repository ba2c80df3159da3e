// Makes one change to the policies at a time, and says what came of it.

import { repeat } from "./api.js";
import { $ } from "./dom.js";

const CHECK_MS = 1000;
/** How long after a change a press may still be the second half of a double one. */
export const SETTLE_MS = 1500;

/** Fires "change" when a write starts or ends, or one in doubt is confirmed. */
export const writes = new EventTarget();
let isBusy = false;
let unconfirmed = null;

export const isWriting = () => isBusy;
export const slaPath = (type, id) =>
  `v1/slas/${encodeURIComponent(type)}/${encodeURIComponent(id)}`;

/** Mark a button as unusable. Unlike `disabled`, this leaves the keyboard's focus on it. */
export const lock = (button, isLocked) => button.setAttribute("aria-disabled", isLocked);

/** Whether a click is on a usable button, and is not the later part of a double click. */
export const isFirstPress = (event) =>
  event.detail <= 1 && event.currentTarget.getAttribute("aria-disabled") !== "true";

function say([words, mood = ""]) {
  Object.assign($("answer"), { textContent: words, className: mood });
  if (mood === "bad" || mood === "warn") $("answer").scrollIntoView({ block: "nearest" });
}

/** Only a refusal proves that nothing was written. Silence or a server's failure does not. */
const isRefusal = ({ status }) => status >= 400 && status < 500 && status !== 408;

/**
 * Make a change, unless another is under way. `prepare` changes nothing, and returns:
 *   subject: what is being changed, in words
 *   send: a function that writes, and returns [words, mood]
 *   confirm: a function that only reads, and returns the same once the change is found, else null
 */
export async function write(refusal, prepare) {
  if (isBusy) return;
  isBusy = true;
  unconfirmed = null;
  writes.dispatchEvent(new Event("change"));
  $("answer-subject").textContent = "";
  say(["Sending…"]);
  let change = null;
  try {
    change = await prepare();
    $("answer-subject").textContent = change.subject;
    say(await change.send());
  } catch (error) {
    if (!change || isRefusal(error)) {
      say([`${refusal}: ${error.message}.`, "bad"]);
    } else {
      unconfirmed = change;
      say([`Outcome unknown: ${error.message}. Checking whether it took effect…`, "warn"]);
    }
  }
  isBusy = false;
  writes.dispatchEvent(new Event("change"));
}

// A request may arrive long after its sender gave up, so not finding the change settles nothing.
repeat(CHECK_MS, async () => {
  const change = unconfirmed;
  const outcome = await change?.confirm().catch(() => null);
  if (!outcome || change !== unconfirmed) return;
  unconfirmed = null;
  say(outcome);
  writes.dispatchEvent(new Event("change"));
});

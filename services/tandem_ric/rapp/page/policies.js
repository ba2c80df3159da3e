// Listing and removing SLA policies. The rApp passes each call on to A1.

import { call, repeat } from "./api.js";
import { FULFILMENTS } from "./cell.js";
import { $, element, orElse, rebuild } from "./dom.js";
import { count } from "./numbers.js";
import { SETTLE_MS, isFirstPress, isWriting, lock, slaPath, write, writes } from "./outcome.js";

const POLL_MS = 2000;

let cell = null;
let settling = null;
let listed = [];

/** Return `found` if the call succeeds, and `missing` if there is no such policy. */
async function ifThere(method, path, found, missing) {
  try {
    await call(method, path);
    return found;
  } catch (error) {
    if (error.status === 404) return missing;
    throw error;
  }
}

function remove({ type, id }) {
  const path = slaPath(type, id);
  const removed = [`Removed ${id}.`];
  write("Not removed", () => ({
    subject: `Removing ${id}`,
    send: () => ifThere("DELETE", path, removed, [`${id} had already been removed.`]),
    confirm: () => ifThere("GET", path, null, removed),
  }));
}

function updateButtons() {
  const isLocked = isWriting() || settling !== null;
  for (const button of $("policies").querySelectorAll("button")) lock(button, isLocked);
}

/** Lock the buttons for a moment, since a press may be meant for the row that was there before. */
function settle() {
  clearTimeout(settling);
  settling = setTimeout(() => {
    settling = null;
    updateButtons();
  }, SETTLE_MS);
}

function row(policy) {
  const button = element("button", "", "Remove");
  button.ariaLabel = `Remove ${policy.id}`;
  button.addEventListener("click", (event) => {
    if (!isFirstPress(event)) return;
    settle();
    remove(policy);
  });
  return element("li", "spread", element("div"), button);
}

function fulfilmentLine({ state, explanation }) {
  const [words, mood] = FULFILMENTS[state];
  return element("p", mood, `Fulfilment ${words}: ${explanation}`);
}

function describe(about, policy) {
  about.title = `${policy.type}, set at ${policy.updatedAt}`;
  rebuild(about, policy, () => [
    element("b", "", policy.id),
    element("p", policy.enforceStatus === "ENFORCED" ? "good" : "warn", policy.explanation),
    policy.fulfilment ? fulfilmentLine(policy.fulfilment) : "",
    element("p", "hint", `set by ${policy.updatedBy}`),
  ]);
}

function show({ policies, more }) {
  const keys = policies.map(({ type, id }) => slaPath(type, id));
  if (keys.some((key, index) => index < listed.length && key !== listed[index])) settle();
  listed = keys;
  // Rows outlast a change in their text, which would otherwise swallow a click or the focus.
  rebuild($("policies"), [keys, more], () => {
    const rest = more ? [element("li", "hint", `${count(more, "other")} not shown`)] : [];
    return orElse([...policies.map(row), ...rest], "There is none. Set one with the form.");
  });
  policies.forEach((policy, index) => describe($("policies").children[index].firstChild, policy));
  updateButtons();
}

async function list() {
  if (!cell) return;
  try {
    const query = new URLSearchParams({ node: cell.node_id, cell: cell.cell });
    show(await call("GET", `v1/slas?${query}`));
  } catch (error) {
    rebuild($("policies"), error.message, () => orElse([], `Unknown: ${error.message}.`));
  }
}

const refresh = repeat(POLL_MS, list);

writes.addEventListener("change", () => {
  updateButtons();
  if (!isWriting()) refresh();
});

/** Point the list at a cell. */
export function showPolicies(shownCell) {
  const isAnother = cell?.node_id !== shownCell.node_id || cell?.cell !== shownCell.cell;
  cell = shownCell;
  if (isAnother) refresh();
}

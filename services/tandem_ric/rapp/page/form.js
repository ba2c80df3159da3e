// The form that sets an SLA. The rApp reads its quantities, by the same rule as the command line.

import { call } from "./api.js";
import { promise } from "./cell.js";
import { follow } from "./distribution.js";
import { $, offer } from "./dom.js";
import { SETTLE_MS, isFirstPress, isWriting, lock, slaPath, write, writes } from "./outcome.js";

const TAIL_SLA = "TANDEM_SliceTailSla_1.0.0";
const WINDOW_MS = 1000;
const TEST_PLMN = "001-01";
const BOUNDS = {
  rate: { label: "At least, Mbit/s", example: "10", metric: "throughput" },
  delay: { label: "At most, ms", example: "20", metric: "delay" },
};

const form = $("sla-form");
const fields = form.elements;
const button = form.querySelector("button");
let cell = null;
let settling = null;

/** Return the form's scope and an id that names it, so that only the same SLA is replaced. */
function readScope() {
  const { name, sst, sd } = cell.slices[fields.slice.value];
  const plmnId = { mcc: cell.mcc, mnc: cell.mnc };
  const scope = { sliceId: { plmnId, sst, sd: sd ?? undefined } };
  const id = ["page", sd ? `${sst}-${sd}` : sst, fields.promise.value];
  const isOneCell = fields.scope.value === "cell";
  if (isOneCell) {
    scope.cellIdList = [{ plmnId, cId: { [cell.rat === "nr" ? "ncI" : "ecI"]: cell.cell } }];
    id.push(`${cell.rat === "nr" ? "cell" : "lte-cell"}-${cell.cell}`);
  }
  const plmn = `${cell.mcc}-${cell.mnc}`;
  if (plmn !== TEST_PLMN) id.push(`plmn-${plmn}`);
  const where = `${name} in ${isOneCell ? `cell ${cell.cell}` : "every cell"}`;
  return { id: id.join("."), scope, where };
}

async function prepare() {
  const { id, scope, where } = readScope();
  const sliceIndex = fields.slice.value;
  const [direction, kind] = fields.promise.value.split(".");
  const { metric } = BOUNDS[kind];
  const typed = { metric: kind, bound: fields.bound.value, share: fields.share.value };
  const terms = await call("GET", `v1/slas/terms?${new URLSearchParams(typed)}`);
  const body = { scope, sla: { direction, ...terms } };
  const path = slaPath(TAIL_SLA, id);
  const threshold = terms.minRateKbps ?? terms.maxDelayMs;
  const sla = { direction, metric, threshold, target: terms.probability, window_ms: WINDOW_MS };

  function stored({ enforceStatus, explanation }) {
    if (enforceStatus !== "ENFORCED") return [`Stored, but not enforced: ${explanation}.`, "warn"];
    follow(sliceIndex, metric);
    return [`Set: ${explanation}.`, "good"];
  }
  return {
    subject: `${where}: ${promise(sla)}`,
    send: async () => stored(await call("PUT", path, body)),
    async confirm() {
      const found = await call("GET", path);
      return JSON.stringify(found.policy) === JSON.stringify(body) ? stored(found) : null;
    },
  };
}

/** Keep the button locked for a moment, or with `false` stop doing so. */
function settle(isSettling) {
  clearTimeout(settling);
  settling = isSettling ? setTimeout(settle, SETTLE_MS, false) : null;
  updateButton();
}

function updateButton() {
  lock(button, isWriting() || settling !== null);
}

// Enter in a field clicks the button too, so these guard every way of submitting.
button.addEventListener("click", (event) => isFirstPress(event) || event.preventDefault());
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.repeat) event.preventDefault();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  settle(true);
  write("Not set", prepare);
});
form.addEventListener("input", () => settle(false));
writes.addEventListener("change", updateButton);

fields.promise.addEventListener("change", () => {
  const { label, example } = BOUNDS[fields.promise.value.split(".")[1]];
  const isUntouched = Object.values(BOUNDS).some((bound) => bound.example === fields.bound.value);
  $("bound-label").textContent = label;
  fields.bound.placeholder = example;
  if (isUntouched) fields.bound.value = example;
});

/** Point the form at a cell. */
export function showForm(shownCell) {
  cell = shownCell;
  // UEs of no known slice have no SST, so no policy can name them.
  offer(fields.slice, cell.slices.flatMap(({ name, sst }, s) => (sst === null ? [] : [[s, name]])));
}

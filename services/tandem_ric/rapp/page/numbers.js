// Wording numbers. Rounding never changes how a number compares with 0 or with its limit.

const MOST_DECIMALS = 20;
const TYPED_DIGITS = 12;

/** Multiply by a power of ten. In binary arithmetic, 0.07 * 100 is not 7. */
export function shifted(value, places) {
  if (value === null) return null;
  const [digits, exponent] = value.toExponential().split("e");
  return Number(`${digits}e${Number(exponent) + places}`);
}

/** Word a number in full. It has no separators, so that it can be typed back into the form. */
export const exact = (value) =>
  value.toLocaleString("en", { maximumSignificantDigits: 21, useGrouping: false });

/** Word in full a number that someone typed, and mark as rounded one that was worked out. */
export const stated = (value) =>
  Number(value.toPrecision(TYPED_DIGITS)) === value
    ? exact(value)
    : `about ${exact(Number(value.toPrecision(4)))}`;

/** Round to `decimals`, or to as many more as keep `value` on its side of 0 and of each limit. */
export function fixed(value, decimals, limits = []) {
  if (value === null) return "unknown";
  if (value && Math.abs(value) < 1e-6) return value.toPrecision(1);
  const misleads = (shown) =>
    [0, ...limits].some((limit) => Math.sign(shown - limit) !== Math.sign(value - limit));
  while (decimals < MOST_DECIMALS && misleads(Number(value.toFixed(decimals)))) decimals += 1;
  return value.toFixed(decimals);
}

export const exactPercent = (share) => `${exact(shifted(share, 2))}%`;

/** Word a measured share, keeping it on its side of 0%, of 100% and of each limit. */
export function percent(share, decimals, limits = []) {
  if (share === null) return "unknown";
  const inPercent = [1, ...limits].map((limit) => shifted(limit, 2));
  return `${exact(Number(fixed(shifted(share, 2), decimals, inPercent)))}%`;
}

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

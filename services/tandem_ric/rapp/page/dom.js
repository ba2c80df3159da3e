// Building elements. Strings only ever become text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function styled(target, style) {
  Object.assign(target.style, style);
  return target;
}

const shown = new WeakMap();

/** Rebuild `parent` only if `data` has changed, so that focus and open menus survive a poll. */
export function rebuild(parent, data, makeChildren) {
  const key = JSON.stringify(data);
  if (shown.get(parent) === key) return;
  shown.set(parent, key);
  parent.replaceChildren(...makeChildren());
}

/** Offer [value, label] pairs, keeping the choice if it is still among them. */
export function offer(select, pairs, choice = select.value) {
  rebuild(select, pairs, () => pairs.map(([value, label]) => new Option(label, value)));
  const isOffered = pairs.some(([value]) => String(value) === String(choice));
  if (isOffered && select.value !== String(choice)) select.value = choice;
}

export const orElse = (items, words) => (items.length ? items : [element("li", "empty", words)]);

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
export const seriesColour = (index) => `series-${index % 8}`;
export const swatch = (name) => styled(element("i"), { background: `var(--${name})` });

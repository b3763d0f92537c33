// Builds page elements. A string only ever becomes a text node, so no prompt or reply can be markup.

export function h(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}

export const card = (title, ...body) => h("section", { className: "card" }, h("h2", {}, title), body);
export const grid = (...cards) => h("div", { className: "grid" }, cards);
export const badge = (word) => h("span", { className: `badge ${word}` }, word);
export const banner = (text, tone) => h("p", { className: `banner ${tone}` }, text);
export const muted = (text) => h("span", { className: "muted" }, text);
export const link = (path, ...text) => h("a", { href: `#/${path}` }, text);
export const candidateLink = (run, id) => link(`runs/${run}/${id}`, h("code", {}, id.slice(0, 8)));

export const whole = (n) => (n == null ? "–" : Math.round(n).toLocaleString("en"));
export const decimal = (n) => (n == null ? "–" : n.toFixed(3));
export const dollars = (n) => (n == null ? "–" : `$${n.toFixed(n < 1 ? 4 : 2)}`);
export const interval = (s) => (s.n > 1 ? `${s.low.toFixed(2)} to ${s.high.toFixed(2)}, n=${s.n}` : `n=${s.n}`);

export function tile(title, figure, remark, tone = "") {
  return card(title, h("strong", { className: tone }, figure), h("small", {}, remark));
}

// A heading that starts with # is that of a column of numbers.
export function table(headings, rows, { empty = "None.", className = "" } = {}) {
  if (!rows.length) return muted(empty);
  const look = (column) => ({ className: headings[column].startsWith("#") ? "number" : "" });
  const head = headings.map((text, column) => h("th", look(column), text.replace("#", "")));
  const body = rows.map((row) => h("tr", {}, row.map((cell, column) => h("td", look(column), cell))));
  return h("table", { className }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}

// Replaces a slot's content if it has changed, and keeps the focus and what is unfolded.
export function fill(slot, ...children) {
  const next = h("div", {}, children);
  const unfolded = [...slot.querySelectorAll("details")].map((each) => each.open);
  next.querySelectorAll("details").forEach((each, place) => (each.open = unfolded[place] ?? each.open));
  if (slot.firstChild?.isEqualNode(next)) return;
  const stops = (part) => [...part.querySelectorAll("a, button, summary")];
  const focused = document.activeElement;
  const place = stops(slot).indexOf(focused);
  slot.replaceChildren(next);
  if (place < 0) return;
  const same = stops(slot).find((each) => each.href && each.href === focused.href);
  (same ?? stops(slot)[place])?.focus({ preventScroll: true });
}

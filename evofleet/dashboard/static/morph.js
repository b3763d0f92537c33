// Makes an element like a newer one, and touches only what differs. So a reader keeps the
// selection, the focus, the scroll and what is unfolded. `data-key` names what may move.

export function morph(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== next.data) old.data = next.data;
    return;
  }
  if (old.dataset.chart) return; // Plotly owns it
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || old.getAttribute(name) === value) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
    // Once a reader has chosen an option, the attribute no longer selects one.
    if (name === "selected") old.selected = value !== null;
  }
  const [before, after] = [named(old), named(next)];
  for (const [name, child] of before) if (!after.has(name)) child.remove();
  let place = old.firstChild;
  for (const [name, child] of after) {
    const kept = before.get(name);
    if (kept) morph(kept, child);
    if (kept === place) place = place.nextSibling;
    else old.insertBefore(kept ?? child, place);
  }
}

// Blank text belongs to the element before it, so that it moves with that one.
function named(parent) {
  const [children, seen] = [new Map(), new Map()];
  let last = "";
  for (const child of parent.childNodes) {
    const isElement = child.nodeType === Node.ELEMENT_NODE;
    const kind = isElement ? `${child.nodeName} ${child.dataset.key ?? ""}` : `after ${last}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    const name = `${kind} ${seen.get(kind)}`;
    children.set(name, child);
    if (isElement) last = name;
  }
  return children;
}

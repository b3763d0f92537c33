// Draws the lineage tree, with generations from left to right and a band for each island.

const GAP = 2;
const MOST_MARKS = 400; // of one status in view; zooming shows the others, and all answer to the pointer
const LOOKS = { pruned: ["muted", 6, "x-thin-open"], queued: ["muted", 6], unfinished: ["muted", 6], evaluating: ["warn", 7], archived: ["accent", 9] };

// A leaf gets a line of its own, and a parent stands amid its children on the same island.
function heights(candidates) {
  const children = candidates.map(() => []);
  const roots = Map.groupBy(
    candidates.flatMap(({ parent, island }, place) => {
      if (parent == null || candidates[parent].island !== island) return [place];
      children[parent].push(place);
      return [];
    }),
    (place) => candidates[place].island,
  );
  const [y, bands] = [[], new Map()];
  let next = 0;
  for (const island of [...roots.keys()].sort((a, b) => a - b)) {
    const [from, stack] = [next, roots.get(island).toReversed()];
    while (stack.length) {
      const place = stack.pop();
      if (!children[place].length) y[place] = next++;
      stack.push(...children[place].toReversed());
    }
    bands.set(island, [from - GAP / 2, next - 1 + GAP / 2]);
    next += GAP;
  }
  for (let place = candidates.length - 1; place >= 0; place--) {
    y[place] ??= (y[children[place][0]] + y[children[place].at(-1)]) / 2;
  }
  return { y, bands };
}

// Returns a walk down and back up every edge, with null between trees. Plotly makes an element of
// each unbroken line, so this takes one for a tree in place of one for each edge.
function tour(candidates) {
  const below = Map.groupBy(candidates.keys(), (place) => candidates[place].parent);
  const walk = [];
  for (const root of below.get(null) ?? []) {
    const path = [root];
    while (path.length) {
      walk.push(path.at(-1));
      const child = below.get(path.at(-1))?.pop();
      if (child == null) path.pop();
      else path.push(child);
    }
    walk.push(null);
  }
  return walk;
}

export function lineage({ candidates, migrations }, c, isNarrow) {
  const { y, bands } = heights(candidates);
  const at = (place) => [candidates[place].depth, y[place]];
  const lines = (name, pairs, line) => ({
    ...{ name, line, mode: "lines", hoverinfo: "skip", showlegend: Boolean(name) },
    x: pairs.flatMap(([a, b]) => [a[0], b[0], null]),
    y: pairs.flatMap(([a, b]) => [a[1], b[1], null]),
  });
  const edges = (field, places) => places.filter((p) => candidates[p][field] != null).map((p) => [at(candidates[p][field]), at(p)]);
  const points = (name, places, marker) => ({
    ...{ name, marker, mode: "markers", hovertemplate: `%{customdata}<br>${name} %{text}<extra></extra>` },
    x: places.map((p) => candidates[p].depth),
    y: places.map((p) => y[p]),
    text: places.map((p) => candidates[p].text ?? ""),
    customdata: places.map((p) => candidates[p].id),
  });
  const all = [...candidates.keys()];
  const best = all.filter((p) => candidates[p].status === "best");
  const line = [...best];
  while (candidates[line.at(-1)]?.parent != null) line.push(candidates[line.at(-1)].parent);
  const middle = ([from, to]) => (from + to) / 2;
  const moves = migrations.filter(([, island]) => bands.has(island)).map(([p, island]) => [at(p), [at(p)[0] + 0.3, middle(bands.get(island))]]);
  const shrink = candidates.length > 500 ? 0.6 : 1;
  const band = ([y0, y1]) => ({ type: "rect", xref: "paper", x0: 0, x1: 1, y0, y1, layer: "below", line: { width: 0 }, fillcolor: c.line, opacity: 0.3 });
  const walk = tour(candidates);
  const several = bands.size > 1 ? [...bands] : [];
  return {
    data: [
      { ...lines("", [], { color: c.faint, width: 0.8, simplify: false }), x: walk.map((p) => candidates[p]?.depth ?? null), y: walk.map((p) => y[p] ?? null) },
      lines("merge", edges("mate", all), { color: c.warn, width: 1.2, dash: "dash" }),
      lines("migration", moves, { color: c.accent, width: 1.2, dash: "dot" }),
      lines("", edges("parent", line), { color: c.good, width: 2.5 }),
      ...Object.entries(LOOKS).map(([status, [colour, size, symbol]]) =>
        points(status, all.filter((p) => candidates[p].status === status), { color: c[colour], size: size * shrink, symbol, maxdisplayed: MOST_MARKS }),
      ),
      points("best", best, { color: c.good, size: 16, symbol: "star" }),
    ].filter(({ x }) => x.length),
    layout: {
      showlegend: true,
      legend: { orientation: "h", itemsizing: "constant", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
      shapes: several.map(([, range]) => band(range)),
      xaxis: { title: "generation", showgrid: false, tickformat: "d", dtick: Math.ceil(all.reduce((most, p) => Math.max(most, at(p)[0]), 1) / (isNarrow ? 6 : 20)) },
      yaxis: {
        ...{ showgrid: false, autorange: "reversed", showticklabels: bands.size > 1 },
        tickvals: several.map(([, range]) => middle(range)),
        ticktext: several.map(([island]) => `island ${island} `),
      },
    },
  };
}

// Each figure is a function of a run and a palette. Plotly reads tags in its labels, so none of
// them holds a user's or a model's text.

import { lineage } from "./lineage.js";

const CONFIG = { responsive: true, displayModeBar: false };
const [NARROW, GRID_LINE] = [480, 15]; // pixels
const LENGTHS = ["short", "medium", "long", "very long"];

function palette() {
  const probe = document.body.appendChild(document.createElement("span"));
  const resolved = (name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  };
  const colours = Object.fromEntries(["card", "line", "ink", "muted", "faint", "accent", "good", "warn"].map(resolved));
  probe.remove();
  return colours;
}

let plotly;
const latest = new WeakMap(); // the run that each page was last asked to draw

// Plotly is large, so only a page with charts loads it.
export function loadPlotly() {
  plotly ??= new Promise((onload, fail) => {
    const onerror = () => fail(new Error("The charts' script could not be loaded.")) ?? (plotly = null);
    document.head.append(Object.assign(document.createElement("script"), { src: "plotly.js", onload, onerror }));
  });
  return plotly;
}

// Draws each `data-chart` under `root`. `open` gets the id of a candidate that is clicked.
export async function drawCharts(root, run, open) {
  await loadPlotly();
  const [figures, c] = [{ againstTime, againstSpend, funnel, lineage, frontier, diversity }, palette()];
  const source = JSON.stringify([run, c, root.clientWidth]);
  latest.set(root, run);
  for (const element of root.querySelectorAll("[data-chart]")) {
    if (element.source === source) continue;
    await new Promise((resolve) => setTimeout(resolve)); // the page is painted and can be scrolled between charts
    if (latest.get(root) !== run || !element.isConnected) return;
    await draw(element, figures[element.dataset.chart](run, c, element.clientWidth < NARROW), c, open);
    element.source = source;
  }
}

export function closeCharts(root) {
  for (const element of root.querySelectorAll("[data-chart]")) if (element.drawn) Plotly.purge(element);
}

async function draw(element, { data, layout, minHeight = 0 }, c, open) {
  const drawing = JSON.stringify([data, layout, c, element.clientWidth]);
  if (drawing === element.drawn) return;
  const plain = { gridcolor: c.line, zeroline: false, automargin: true, exponentformat: "none", separatethousands: true, tickangle: 0 };
  const axis = (own) => ({ ...plain, ...own, title: { text: own?.title, standoff: 6 } });
  element.style.minHeight = `${minHeight}px`;
  await Plotly.react(
    element,
    data,
    {
      font: { family: "system-ui, sans-serif", size: 12, color: c.muted },
      hoverlabel: { bgcolor: c.ink, bordercolor: c.ink, font: { color: c.card } },
      margin: { l: 8, r: 8, t: 8, b: 8 },
      paper_bgcolor: c.card,
      plot_bgcolor: c.card,
      showlegend: false,
      uirevision: "kept",
      ...layout,
      xaxis: axis(layout.xaxis),
      yaxis: axis(layout.yaxis),
    },
    CONFIG,
  );
  if (!element.drawn) element.on("plotly_click", ({ points: [point] }) => point.customdata && open(point.customdata));
  element.drawn = drawing;
}

const column = (list, field) => list.map((each) => each[field]);
const dots = (list, x, id, marker) => ({
  ...{ x: column(list, x), y: column(list, "score"), text: column(list, "text"), customdata: column(list, id) },
  ...{ marker, mode: "markers", cliponaxis: false, hovertemplate: "%{customdata}<br>%{text}<extra></extra>" },
});

// Scores that look like shares get the whole scale from 0 to 1. Any others fill the axis.
function scoreAxis(scores) {
  const [low, high] = [Math.min, Math.max].map((pick) => scores.reduce((a, b) => pick(a, b), scores[0] ?? 0));
  const isShare = low >= 0 && high <= 1 && (high >= 0.1 || high === 0);
  const margin = 0.08 * (high - low > 1e-9 * Math.abs(high) ? high - low : Math.abs(high));
  return { title: "on val", range: isShare ? [0, 1.04] : [low - margin, high + margin] };
}

const steps = (x, y, c) => ({ x, y, mode: "lines", hoverinfo: "skip", line: { shape: "hv", color: c.accent, width: 2.5 } });

function progress({ moments, status }, c, field, now, title) {
  const [x, best, target] = [column(moments, field), column(moments, "best"), status.limits.target];
  const goal = { type: "line", xref: "paper", x0: 0, x1: 1, y0: target, y1: target, line: { color: c.good, dash: "dot", width: 1.5 } };
  return {
    data: [
      steps([...x, Math.max(now, x.at(-1) ?? 0)], [...best, best.at(-1)], c),
      dots(moments, field, "candidate", { color: c.accent, size: 7, opacity: 0.55 }),
    ],
    layout: {
      xaxis: { title, rangemode: "tozero", nticks: 5 },
      yaxis: scoreAxis([...best, ...column(moments, "score"), ...(target == null ? [] : [target])]),
      shapes: target == null ? [] : [goal],
    },
  };
}

const againstTime = (run, c) => progress(run, c, "seconds", run.status.spend.seconds, "seconds");

function againstSpend(run, c) {
  const { cost, evals } = run.status.spend;
  return cost ? progress(run, c, "cost", cost, "dollars") : progress(run, c, "evals", evals, "evaluations");
}

function funnel({ status: { rungs } }, c) {
  const y = [...rungs.map((r) => `${r.rows} of ${r.split} `), "archived"];
  const x = [...rungs.map((r) => r.queued + r.measuring + r.pruned + r.passed), rungs.at(-1).passed];
  const look = {
    marker: { color: y.map((_, place) => (place < rungs.length ? c.accent : c.good)) },
    connector: { fillcolor: c.line },
    insidetextfont: { color: c.card },
    outsidetextfont: { color: c.ink },
  };
  return { data: [{ type: "funnel", x, y, texttemplate: "%{x:,}", textangle: 0, hovertemplate: "%{y}: %{x:,}<extra></extra>", ...look }], layout: {} };
}

function frontier({ candidates, frontier }, c) {
  const [scored, shortest] = [candidates.filter((each) => each.score != null), frontier.map((place) => candidates[place])];
  return {
    data: [
      dots(scored, "length", "id", { color: c.faint, size: 7 }),
      steps(column(shortest, "length"), column(shortest, "score"), c),
      dots(shortest, "length", "id", { color: c.accent, size: 9 }),
    ],
    layout: { xaxis: { title: "characters", rangemode: "tozero", nticks: 5 }, yaxis: scoreAxis(column(scored, "score")) },
  };
}

function diversity({ candidates, grid }, c, isNarrow) {
  const kindOf = (cell) =>
    [cell.bullets !== "none" && `${cell.bullets} bullets`, cell.reasoning && "reasons", cell.format && "sets a format", cell.few_shot && "has examples"]
      .filter(Boolean)
      .join(isNarrow ? ",<br>" : ", ") || "plain";
  const elites = new Map(grid.map(([cell, place]) => [`${kindOf(cell)}/${cell.length}`, candidates[place]]));
  const kinds = [...new Set(grid.map(([cell]) => kindOf(cell)))].sort();
  const lengths = LENGTHS.filter((length) => !isNarrow || grid.some(([cell]) => cell.length === length));
  const matrix = (field, none = null) => kinds.map((kind) => lengths.map((length) => elites.get(`${kind}/${length}`)?.[field] ?? none));
  // Tints only, so that the same ink can be read on every cell.
  const tint = (alpha) => c.accent.replace(/rgb\((.*)\)/, `rgba($1, ${alpha})`);
  const look = { colorscale: [[0, tint(0.12)], [1, tint(0.55)]], textfont: { color: c.ink }, showscale: false, xgap: 4, ygap: 4, hoverongaps: false };
  const texts = { text: matrix("text", ""), texttemplate: "%{text}", hovertemplate: "%{customdata}<br>%{text}<extra></extra>" };
  const lines = Math.max(1, ...kinds.map((kind) => kind.split("<br>").length));
  const bare = { showgrid: false, ticks: "", type: "category" };
  return {
    data: [{ type: "heatmap", x: lengths.map((each) => each.replace(" ", "<br>")), y: kinds, z: matrix("score"), customdata: matrix("id"), ...look, ...texts }],
    layout: { xaxis: { ...bare, dtick: 1 }, yaxis: { ...bare, dtick: 1, range: [-0.5, Math.max(3, kinds.length) - 0.5] } },
    minHeight: GRID_LINE * (3 + kinds.length * (lines + 0.6)),
  };
}

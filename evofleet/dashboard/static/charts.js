// Each figure is a function of a run and a palette. Plotly reads tags in its labels, so none of
// them holds a user's or a model's text.

import { lineage } from "./lineage.js";

const CONFIG = { responsive: true, displayModeBar: false };
const LENGTHS = ["short", "medium", "long", "very long"];

function palette() {
  const probe = document.body.appendChild(document.createElement("span"));
  const resolved = (name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  };
  const colours = Object.fromEntries(["card", "line", "ink", "muted", "faint", "pale", "accent", "good", "warn"].map(resolved));
  probe.remove();
  return colours;
}

let plotly;

// Plotly is large, so only a page with charts loads it.
function loadPlotly() {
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
  for (const element of root.querySelectorAll("[data-chart]")) await draw(element, figures[element.dataset.chart](run, c), c, open);
}

export function closeCharts(root) {
  for (const element of root.querySelectorAll("[data-chart]")) if (element.drawn) Plotly.purge(element);
}

async function draw(element, { data, layout }, c, open) {
  const drawing = JSON.stringify([data, layout, c, element.clientWidth]);
  if (drawing === element.drawn || !element.isConnected) return;
  const axis = (own) => ({ gridcolor: c.line, zeroline: false, automargin: true, ...own, title: { text: own?.title, standoff: 6 } });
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

const dots = (x, y, ids, marker) => ({
  ...{ x, y, marker, mode: "markers", customdata: ids },
  hovertemplate: "%{customdata}<br>%{y:.3f}<extra></extra>",
});
const scoreAxis = (scores) => ({ title: "on val", ...(scores.every((s) => s >= 0 && s <= 1) && { range: [0, 1.04] }) });
const steps = (x, y, c) => ({ x, y, mode: "lines", hoverinfo: "skip", line: { shape: "hv", color: c.accent, width: 2.5 } });

function progress({ moments, status }, c, field, now, title) {
  const [x, best, target] = [moments.map((m) => m[field]), moments.map((m) => m.best), status.limits.target];
  const goal = { type: "line", xref: "paper", x0: 0, x1: 1, y0: target, y1: target, line: { color: c.good, dash: "dot", width: 1.5 } };
  return {
    data: [
      steps([...x, Math.max(now, x.at(-1) ?? 0)], [...best, best.at(-1)], c),
      dots(x, moments.map((m) => m.score), moments.map((m) => m.candidate), { color: c.accent, size: 7, opacity: 0.55 }),
    ],
    layout: { xaxis: { title, rangemode: "tozero" }, yaxis: scoreAxis(best), shapes: target == null ? [] : [goal] },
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
  return { data: [{ type: "funnel", x, y, textinfo: "value", textangle: 0, hoverinfo: "x+y", ...look }], layout: {} };
}

function frontier({ candidates, frontier }, c) {
  const points = (list) => [list.map((each) => each.length), list.map((each) => each.score), list.map((each) => each.id)];
  const [x, y, ids] = points(frontier.map((place) => candidates[place]));
  return {
    data: [
      dots(...points(candidates.filter((each) => each.score != null)), { color: c.faint, size: 7 }),
      steps(x, y, c),
      dots(x, y, ids, { color: c.accent, size: 9 }),
    ],
    layout: { xaxis: { title: "characters", rangemode: "tozero" }, yaxis: scoreAxis(y) },
  };
}

function diversity({ candidates, grid }, c) {
  const kindOf = (cell) =>
    [cell.bullets !== "none" && `${cell.bullets} bullets`, cell.reasoning && "reasons", cell.format && "sets a format", cell.few_shot && "has examples"]
      .filter(Boolean)
      .join(", ") || "plain";
  const elites = new Map(grid.map(([cell, place]) => [`${kindOf(cell)}/${cell.length}`, candidates[place]]));
  const kinds = [...new Set(grid.map(([cell]) => kindOf(cell)))].sort();
  const matrix = (field) => kinds.map((kind) => LENGTHS.map((length) => elites.get(`${kind}/${length}`)?.[field] ?? null));
  const look = { colorscale: [[0, c.pale], [1, c.accent]], showscale: false, xgap: 4, ygap: 4, hoverongaps: false };
  const texts = { text: matrix("score").map((row) => row.map((score) => score?.toFixed(2) ?? "")), texttemplate: "%{text}" };
  return {
    data: [{ type: "heatmap", x: LENGTHS, y: kinds, z: matrix("score"), customdata: matrix("id"), hovertemplate: "%{customdata}<extra></extra>", ...look, ...texts }],
    layout: { xaxis: { showgrid: false, ticks: "" }, yaxis: { showgrid: false, ticks: "", type: "category", range: [-0.5, Math.max(3, kinds.length) - 0.5] } },
  };
}

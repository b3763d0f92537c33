// Draws one run's page: its controls, scores, charts and candidates.

import { api } from "./api.js";
import * as charts from "./charts.js";
import { badge, banner, candidateLink, card, decimal, dollars, fill, grid, h, interval, link, muted, table, tile, whole } from "./dom.js";
import { lineage } from "./lineage.js";

const LISTED = 20;
const ACTIONS = { running: ["pause", "cancel"], paused: ["resume", "cancel"] };

export function runPage(name) {
  const [top, best, list] = [h("div"), h("div"), h("div")];
  const open = (id) => (location.hash = `#/runs/${name}/${id}`);
  const all = [];
  const chart = (title, figure, size = "") => {
    all.push(new charts.Chart(title, figure, size, open));
    return card(title, all.at(-1).element);
  };
  const details = h(
    "div",
    { hidden: true },
    card("The best prompt", best),
    grid(chart("Score against time", charts.againstTime), chart("Score against spend", charts.againstSpend), chart("Candidates at each rung", charts.funnel)),
    chart("Lineage", lineage, "tall"),
    grid(chart("Quality against length", charts.frontier), chart("The best of each kind of prompt", charts.diversity)),
    card("Candidates, the best first", list),
  );
  const element = h("div", {}, top, details);
  let latest;
  async function draw(run) {
    latest = run;
    fill(top, heading(run), run.status.error && banner(run.status.error, "bad"), run.warnings.map((w) => banner(w, "warn")), tiles(run));
    const leader = run.result?.best;
    if ((details.hidden = !leader)) return;
    const more = link(`runs/${name}/${leader.id}`, "In full, with its diff");
    fill(best, h("div", { className: "best-text" }, h("pre", { tabIndex: 0 }, leader.text), more));
    fill(list, candidates(name, run));
    const colours = charts.palette();
    for (const each of all) await each.draw(run, colours);
  }
  const recolour = () => latest && draw(latest);
  return { title: name, path: `runs/${name}`, element, draw, recolour, close: () => all.forEach((each) => each.close()) };
}

function heading({ status, headline, result }) {
  const act = async (action) => {
    if (action === "cancel" && !confirm(`Cancel ${status.run}? Its best prompt so far is kept.`)) return;
    await api(`runs/${status.run}/${action}`, "POST").catch((error) => alert(error.message));
  };
  const buttons = (ACTIONS[status.status] ?? []).map((action) =>
    h("button", { className: action === "cancel" ? "bad" : "", onclick: () => act(action) }, action[0].toUpperCase() + action.slice(1)),
  );
  const remark = status.status === "finished" ? headline : `Round ${status.rounds}. Open calls: ${status.open_calls}.${result ? "" : " The seed has no full score yet."}`;
  return h("div", { className: "heading" }, h("h1", {}, status.run), badge(status.status), muted(remark), buttons);
}

function tiles({ status: { spend, limits, metric }, result }) {
  const signed = (n) => (n < 0 ? "" : "+") + n.toFixed(2);
  const of = (limit, form) => (limit ? `of ${form(limit)}` : "no limit");
  const gain = result?.gain;
  const score = (title, prompt) =>
    tile(`${title} on ${gain?.on ?? "val"}`, decimal(prompt?.[gain.on].score), prompt ? interval(prompt[gain.on]) : metric);
  return h(
    "div",
    { className: "tiles" },
    tile(
      !gain || gain.shown ? "Gain" : "No gain is shown",
      gain ? signed(gain.mean) : "–",
      gain && (gain.n > 1 ? `95%: ${signed(gain.low)} to ${signed(gain.high)}` : `n=${gain.n}`),
      gain?.shown ? "good" : "warn",
    ),
    score("Best", result?.best),
    score("Seed", result?.seed),
    tile("Evaluations", whole(spend.evals), of(limits.max_evals, whole)),
    spend.cost == null ? tile("Tokens", whole(spend.tokens), "no known price") : tile("Cost", dollars(spend.cost), of(limits.max_cost, dollars)),
    tile("Seconds", whole(spend.seconds), of(limits.max_seconds, whole)),
  );
}

function candidates(run, { candidates: all, status }) {
  const fate = (c) => (status.status === "finished" && ["queued", "measuring"].includes(c.status) ? "unvalidated" : c.status);
  const ranked = all.toReversed().sort((a, b) => (b.score ?? -Number.MAX_VALUE) - (a.score ?? -Number.MAX_VALUE));
  const rows = ranked.slice(0, LISTED).map((c) => [candidateLink(run, c.id), c.strategy, badge(fate(c)), decimal(c.score), whole(c.length)]);
  const rest = all.length > LISTED && h("p", { className: "muted" }, `${LISTED} of ${whole(all.length)}. Each links to its parent and children.`);
  return [table(["Candidate", "Strategy", "Status", "#Val", "#Length"], rows), rest];
}

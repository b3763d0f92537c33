// Draws one candidate's page: its scores, diffs, rows and relatives.

import { badge, candidateLink, card, decimal, fill, grid, h, interval, link, muted, table, tile, whole } from "./dom.js";

const TAGS = { kept: "span", added: "ins", removed: "del" };

export function candidatePage(run, id) {
  const element = h("div");
  const draw = (candidate) => fill(element, view(run, candidate));
  return { title: `${id.slice(0, 8)} · ${run}`, path: `runs/${run}/${id}`, element, draw };
}

function view(run, c) {
  const { fixed, broken, failing, rows } = c.changes;
  const isChild = c.parents.length > 0;
  const origin = isChild ? `Made by ${c.strategy} on island ${c.island}, in generation ${c.depth}.` : "A seed.";
  const fate = c.status === "pruned" ? ` It was pruned at rung ${c.verdict.rung} by the ${c.verdict.by}.` : "";
  const relatives = (list) =>
    table(["Candidate", "Strategy", "Status"], list.map((r) => [candidateLink(run, r.id), r.strategy, badge(r.status)]));
  return [
    h(
      "div",
      { className: "heading" },
      h("h1", {}, link(`runs/${run}`, run), ` / ${c.id.slice(0, 8)}`),
      badge(c.is_best ? "best" : c.status),
      muted(origin + fate),
    ),
    h(
      "div",
      { className: "tiles" },
      tile(c.val?.missing ? "On a part of val" : "On val", decimal(c.val?.score), c.val ? interval(c.val) : "Not evaluated on val."),
      isChild && tile("Fixed", whole(fixed.count), `of ${whole(rows)} rows shared with its parent`, "good"),
      isChild && tile("Broke", whole(broken.count), "of the same rows", broken.count ? "bad" : ""),
      tile("Length", whole(c.length), "characters"),
    ),
    isChild ? grid(card("From its parent", diff(c.from_parent)), card("From the seed", diff(c.from_seed))) : null,
    card(
      "Row by row",
      isChild && group("The parent's cases that led to it", { count: c.shown.length, first: c.shown }, ["Parent"], true),
      isChild && group("Broke", broken, ["Parent", "This"], true),
      isChild && group("Fixed", fixed, ["Parent", "This"]),
      group("Falls short", failing, isChild ? ["Parent", "This"] : ["This"], !isChild),
    ),
    card("Its text", h("pre", { tabIndex: 0 }, c.text)),
    grid(card("Its parent and reference prompts", relatives(c.parents)), card("Its children", relatives(c.children))),
  ];
}

const diff = (edits) => h("pre", { tabIndex: 0 }, edits.map(({ kind, text }) => h(TAGS[kind], {}, text)));

function group(title, { count, first }, sides, open = false) {
  const attempt = ({ score, output, feedback }) => [
    h("b", { className: `mark ${score === 1 ? "good" : score ? "" : "bad"}` }, score == null ? "none" : `${+score.toPrecision(3)}`),
    output,
    h("small", {}, feedback),
  ];
  const cells = (row) => [[row.input, h("small", {}, row.where || row.row)], row.expected, ...[row.before, row.after].filter(Boolean).map(attempt)];
  const part = count > first.length ? `, of which the first ${first.length}` : "";
  const rows = table(["Input", "Expected", ...sides], first.map(cells), { className: "rows" });
  return h("details", { open: open && count > 0 }, h("summary", {}, `${title}: ${whole(count)}${part}`), rows);
}

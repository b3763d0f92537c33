// Draws the page of processes, queues, open jobs and the rate limiter.

import { badge, banner, card, fill, grid, h, link, muted, table, whole } from "./dom.js";

const OLDEST = 20;

export function fleetPage() {
  const element = h("div");
  return { title: "Queues and workers", path: "fleet", element, draw: (fleet) => fill(element, view(fleet)) };
}

function view({ is_fleet, warnings, processes, queues, runs, limiter, cache }) {
  const ofRuns = (part, cells) =>
    runs.flatMap((run) => run[part].map((each) => [link(`runs/${run.run}`, run.run), ...cells(each)]));
  const oldest = runs
    .flatMap(({ run, jobs }) => jobs.map((job) => ({ run, ...job })))
    .sort((a, b) => b.seconds - a.seconds);
  const dead = ofRuns("dead", (job) => [job.job, job.error]);
  const where = is_fleet ? "A fleet." : "Local mode, whose processes live while a command runs.";
  const cached = `Its cache has ${whole(cache.entries)} replies, in ${(cache.bytes / 1e6).toFixed(1)} MB.`;
  return [
    h("div", { className: "heading" }, h("h1", {}, "Queues and workers"), muted(`${where} ${cached}`)),
    warnings.map((text) => banner(text, "warn")),
    card(
      "Processes",
      table(
        ["Process", "Kind", "State", "Pool", "Version", "#Busy", "#Slots", "#Last heartbeat"],
        processes.map((p) => [
          ...[p.id, p.kind, badge(p.state), p.pool, p.version],
          ...[whole(p.busy), whole(p.slots), `${whole(p.silent_seconds)} s ago`],
        ]),
      ),
    ),
    grid(
      card("Celery queues", table(["Queue", "#Depth", "#Workers"], queues.map((q) => [q.name, whole(q.depth), q.workers]))),
      card("Island queues", table(["Run", "#Island", "#Rung", "#Candidates"], ofRuns("islands", (q) => [q.island, q.rung, q.candidates]))),
    ),
    card(
      `Work in flight: ${oldest.length}`,
      table(
        ["Run", "Step", "Worker", "#Job", "#Age"],
        oldest.slice(0, OLDEST).map((j) => [link(`runs/${j.run}`, j.run), j.step, j.worker ?? "waiting", j.job, `${whole(j.seconds)} s`]),
      ),
    ),
    dead.length ? card("Dead-lettered jobs", table(["Run", "#Job", "Error"], dead)) : null,
    card(
      "Rate limiter",
      table(
        ["Model", "Endpoint", "#Open", "#Window", "#Calls", "#429s"],
        limiter.map((l) => [l.model, l.endpoint, ...[l.open_calls, l.window, l.calls, l.throttled].map(whole)]),
      ),
    ),
  ];
}

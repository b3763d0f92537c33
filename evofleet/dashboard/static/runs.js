// Draws the list of the newest runs.

import { badge, decimal, dollars, fill, h, link, table, whole } from "./dom.js";

export function runsPage() {
  const list = h("section", { className: "card" });
  const draw = (runs) =>
    fill(
      list,
      table(
        ["Run", "Status", "Metric", "#Seed on val", "#Best on val", "#Evaluations", "#Cost", "#Seconds"],
        runs.map(({ run, status, metric, seed, best, spend }) => [
          link(`runs/${run}`, run),
          badge(status),
          metric,
          decimal(seed?.score),
          h("b", {}, decimal(best?.score)),
          whole(spend.evals),
          dollars(spend.cost),
          whole(spend.seconds),
        ]),
        { empty: "There are no runs yet. `evofleet demo` makes one." },
      ),
    );
  const heading = h("div", { className: "heading" }, h("h1", {}, "The newest runs"));
  return { title: "Runs", path: "runs", element: h("div", {}, heading, list), draw };
}

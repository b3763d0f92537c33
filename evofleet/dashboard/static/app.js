// Shows the page that the address names, and keeps it up to date.

import { api, NeedsToken } from "./api.js";
import { candidatePage } from "./candidate.js";
import { card, h } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";

const PAUSE = 1500;
const main = document.querySelector("main");
const trouble = document.querySelector("#trouble");
const root = document.documentElement;
let current;

// A page is its title, its path in the API, its element, and a function that draws new data.
function pageAt(hash) {
  const [, section, run, candidate] = hash.split("/");
  if (section === "fleet") return fleetPage();
  if (section !== "runs" || !run) return runsPage();
  return candidate ? candidatePage(run, candidate) : runPage(run);
}

async function open() {
  current?.close?.();
  const page = (current = pageAt(location.hash));
  main.hidden = false;
  document.title = `${page.title} · evofleet`;
  main.replaceChildren(page.element);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  while (page === current) {
    const began = performance.now();
    try {
      const data = document.hidden && page.drawn ? null : await api(page.path);
      if (page !== current) return;
      main.hidden = false;
      if (data) await page.draw(data);
      page.drawn = trouble.hidden = true;
    } catch (error) {
      if (page !== current) return;
      if (error instanceof NeedsToken) return askForToken();
      main.hidden = !page.drawn;
      Object.assign(trouble, { textContent: error.message, hidden: false });
    }
    // A large run is asked for less often, so that the page stays free for its reader.
    await new Promise((wake) => setTimeout(wake, Math.max(PAUSE, 3 * (performance.now() - began))));
  }
}

function askForToken() {
  const field = h("input", { type: "password", required: true, ariaLabel: "Token", pattern: "[ -~]+" });
  const onsubmit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", field.value);
    open();
  };
  const title = sessionStorage.getItem("token") ? "That token is wrong" : "This dashboard needs its token";
  main.replaceChildren(card(title, h("form", { onsubmit }, field, " ", h("button", {}, "Open"))));
  field.focus();
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
root.dataset.theme = localStorage.getItem("theme") ?? "";
document.querySelector("#theme").onclick = () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches;
  localStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
  current.recolour?.();
};
systemIsDark.onchange = () => current.recolour?.();
addEventListener("hashchange", open);
open();

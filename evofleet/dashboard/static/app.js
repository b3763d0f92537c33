// Shows the page that the address names, and keeps it up to date. The server writes its HTML.

import { api, NeedsToken, Refused } from "./api.js";
import { closeCharts, drawCharts, loadPlotly } from "./charts.js";
import { addressOf, press } from "./controls.js";
import { morph } from "./morph.js";

const [PAUSE, LONGEST_PAUSE, KEPT_PAGES, SLOW] = [1500, 5000, 8, 300];
const [main, trouble, signIn] = ["main", "#trouble", "#sign-in"].map((name) => document.querySelector(name));
const root = document.documentElement;
const pages = new Map(); // by path without the query, so that Back finds a page as it was left
let current, visit, wake;

function pageAt(path) {
  const [base] = path.split("?");
  const kept = pages.get(base);
  // Another filter, or the next part of a list, redraws the page that is open in place.
  const page = kept && (kept.path === path || kept === current) ? kept : { base, element: document.createElement("div"), scroll: 0 };
  if (kept && kept !== page) closeCharts(kept.element);
  pages.delete(base);
  pages.set(base, Object.assign(page, { path }));
  if (pages.size > KEPT_PAGES) {
    const [oldest] = pages.values();
    closeCharts(oldest.element);
    pages.delete(oldest.base);
  }
  return page;
}

function open() {
  const [left, selection, isReturn] = [current, getSelection(), history.state?.seen];
  const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
  if (left) Object.assign(left, { scroll: scrollY, selected: anchorNode && [anchorNode, anchorOffset, focusNode, focusOffset] });
  history.replaceState({ seen: true }, "");
  current = pageAt(location.hash.slice(2).replace(/^(?=\?|$)/, "runs"));
  if (current !== left) {
    main.replaceChildren(current.element);
    main.focus({ preventScroll: true });
    scrollTo(0, isReturn ? current.scroll : 0);
    if (isReturn && current.selected?.[0].isConnected) selection.setBaseAndExtent(...current.selected);
    document.title = `${current.data?.title ?? "Loading"} · evofleet`;
  } else if (!isReturn && main.querySelector("[data-lists]")) {
    scrollTo(0, 0); // the page is one list, which starts again
  }
  // While the server reads a long log, the browser has time for Plotly. Drawing reports a failure.
  if (/^runs\/[^/]+$/.test(current.base)) setTimeout((page) => page.data || !signIn.hidden || loadPlotly().catch(console.error), SLOW, current);
  follow(current);
}

async function draw(page, data) {
  const next = document.createElement("div");
  if (data.html !== page.data?.html) {
    next.innerHTML = data.html;
    morph(page.element, next);
  }
  page.data = data;
  document.title = `${data.title} · evofleet`;
  if (data.charts) await drawCharts(page.element, data.charts, (id) => (location.hash = `#/${page.base}/${id}`));
}

function report(error) {
  trouble.textContent = error?.message.replace(/^./, (first) => first.toUpperCase()) ?? "";
  trouble.hidden = !error;
  main.classList.toggle("stale", Boolean(error));
}

async function follow(page, hasNewToken = false) {
  const own = (visit = {});
  while (visit === own) {
    let pause = PAUSE;
    try {
      const began = performance.now();
      const data = document.hidden && page.data ? null : await api(page.path);
      if (visit !== own) return;
      [main.hidden, signIn.hidden, hasNewToken] = [false, true, false];
      if (data) {
        report(null);
        await draw(page, data);
      }
      // A large run is asked for less often, so that the page stays free for its reader.
      pause = Math.min(LONGEST_PAUSE, Math.max(PAUSE, 3 * (performance.now() - began)));
    } catch (error) {
      if (visit !== own) return;
      if (error instanceof NeedsToken) return askForToken(hasNewToken);
      if (error instanceof Refused) await draw(page, { title: "Not found", html: "" }); // as when its run was deleted
      report(error);
    }
    await new Promise((resolve) => setTimeout((wake = resolve), pause));
  }
}

function askForToken(wasWrong) {
  report(null);
  [main.hidden, signIn.hidden] = [true, false];
  signIn.querySelector("h2").textContent = wasWrong ? "That token is wrong" : "This dashboard needs its token";
  signIn.reset();
  signIn.querySelector("input").focus();
}

signIn.onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", signIn.querySelector("input").value.trim());
  follow(current, true);
};
main.onclick = async ({ target }) => {
  const button = target.closest("button[type=button]");
  if (!button) return;
  await press(button, current.data.files);
  wake?.();
};
main.onsubmit = (event) => {
  event.preventDefault();
  location.hash = addressOf(event.target);
};
main.onchange = ({ target }) => target.matches("select") && target.form.requestSubmit();

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const recolour = () => current.data && draw(current, current.data);
root.dataset.theme = localStorage.getItem("theme") ?? "";
document.querySelector("#theme").onclick = () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches;
  localStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
  recolour();
};
systemIsDark.onchange = recolour;
document.onvisibilitychange = () => wake?.();
history.scrollRestoration = "manual";
addEventListener("hashchange", open);
open();

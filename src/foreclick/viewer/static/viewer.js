// Pages are made on the server. This adds keys, tabs, the theme and updates, and never writes text as markup.
const POLL_MS = 2000;
// These have a page that the reader scrolls through, and are made anew only if they were incomplete.
const STILL = ["episode", "point", "state"];
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.theme ?? "";
}

function switchTheme() {
  const isDark = localStorage.theme ? localStorage.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = isDark ? "light" : "dark";
  applyTheme();
}

function centre(element, box) {
  if (!element || !box) return;
  const inner = element.getBoundingClientRect(), outer = box.getBoundingClientRect();
  if (inner.top < outer.top || inner.bottom > outer.bottom) box.scrollTop += inner.top - outer.top - outer.height / 3;
  if (inner.left < outer.left || inner.left > outer.right - 80) box.scrollLeft += inner.left - outer.left - outer.width / 3;
}

function showTab(pane, name, mark = pane.dataset.main) {
  for (const tab of all("[data-tab]", pane)) tab.ariaCurrent = String(tab.dataset.tab === name);
  for (const panel of all("[data-panel]", pane)) {
    panel.classList.toggle("open", panel.dataset.panel === name);
    centre(all("[data-mark]", panel).find((each) => each.dataset.mark.split(" ").includes(mark)), panel);
  }
}

function arrange() {
  centre(document.querySelector("[aria-current=step]"), document.querySelector(".rail .steps"));
  for (const pane of all(".pane")) {
    const names = all("[data-tab]", pane).map((tab) => tab.dataset.tab).filter((name) => name !== pane.dataset.avoid);
    showTab(pane, names.includes(localStorage.tab) ? localStorage.tab : names[0]);
  }
}

function nextTab() {
  const tabs = all("[data-tab]");
  tabs[(tabs.findIndex((tab) => tab.ariaCurrent === "true") + 1) % tabs.length]?.click();
}

// The first press of an arrow picks a side of the graph, and the second goes there.
function walk(key) {
  const here = document.activeElement.closest("[data-side]");
  const side = { ArrowLeft: "into", ArrowRight: "out" }[key];
  if (side && here?.dataset.side === side) document.activeElement.click();
  else if (side) document.querySelector(`[data-side=${side}] a[href]`)?.focus();
  else if (here) {
    const nodes = all("a[href]", here);
    nodes.at((nodes.indexOf(document.activeElement) + (key === "ArrowDown" ? 1 : -1)) % nodes.length).focus();
  }
  return side || here;
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  const bound = all("[data-key]").find((each) => each.dataset.key.split(" ").includes(event.key));
  if (bound) bound.matches("input") ? bound.select() : bound.click();
  else if (event.key === "t") nextTab();
  else if (!(event.key.startsWith("Arrow") && document.querySelector(".graph") && walk(event.key))) return;
  event.preventDefault();
}

function onClick({ target }) {
  if (target.id === "theme") switchTheme();
  if (target.dataset.tab) showTab(target.closest(".pane"), (localStorage.tab = target.dataset.tab));
  if (target.dataset.show) showTab(document.querySelector(".pane"), localStorage.tab === "tree" ? "tree" : "page", target.dataset.show);
}

async function update(header) {
  const version = await (await fetch("/version")).text();
  if (version === header.dataset.version || String(getSelection())) return;
  if (STILL.includes(header.dataset.view) && document.getElementById("reading").hidden) return;
  const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  if (STILL.includes(header.dataset.view) && !fresh.getElementById("reading").hidden) return;
  const wereOpen = all("details").map((each) => each.open);
  all("details", fresh).forEach((each, at) => (each.open = wereOpen[at] ?? each.open));
  document.querySelector("main").replaceWith(fresh.querySelector("main"));
  document.getElementById("reading").replaceWith(fresh.getElementById("reading"));
  header.dataset.version = version;
  arrange();
}

async function keepUpdating(header) {
  for (;;) {
    await new Promise((resume) => setTimeout(resume, POLL_MS));
    if (!document.hidden) document.getElementById("stopped").hidden = await update(header).then(() => true, () => false);
  }
}

applyTheme();
addEventListener("keydown", onKey);
addEventListener("click", onClick);
addEventListener("submit", ({ target, submitter }) => target.method === "post" && (submitter.ariaBusy = "true"));
addEventListener("DOMContentLoaded", () => {
  const header = document.querySelector("header");
  arrange();
  if (header.dataset.version) keepUpdating(header);
});

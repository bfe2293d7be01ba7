// Pages are made on the server. This adds tabs, the theme and updates, and never writes text as markup.
const POLL_MS = 2000, FORECAST_POLL_MS = 500;
// These have a page that the reader scrolls through, and are made anew only if they were incomplete.
const STILL = ["episode", "point", "state"];
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));
const fetchPage = async (address) => new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html");

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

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

// What the form shows is what is tried or taken, so an edit holds both back until it has been predicted.
function checkPredictedText() {
  const field = document.querySelector("[data-predicted]");
  if (!field) return;
  const isEdited = field.value !== field.dataset.predicted;
  document.getElementById("outdated").hidden = !isEdited;
  for (const button of all("#go button")) button.disabled = isEdited;
}

function onClick({ target }) {
  if (target.id === "theme") switchTheme();
  if (target.id === "help") document.getElementById("keys").showModal();
  if (target.id === "keys") target.close();
  if (target.dataset.tab) showTab(target.closest(".pane"), (localStorage.tab = target.dataset.tab));
  if (target.dataset.show) showTab(document.querySelector(".pane"), localStorage.tab === "tree" ? "tree" : "page", target.dataset.show);
}

async function update(header) {
  const answer = await fetch("/version"), version = await answer.text();
  if (!answer.ok) return;
  // A version begins with the number of stores that have stood at this path.
  if (parseInt(version) !== parseInt(header.dataset.version)) return location.reload();
  if (version === header.dataset.version || String(getSelection())) return;
  if (STILL.includes(header.dataset.view) && document.getElementById("reading").hidden) return;
  const fresh = await fetchPage(location.href);
  if (STILL.includes(header.dataset.view) && !fresh.getElementById("reading").hidden) return;
  const wereOpen = all("details").map((each) => each.open);
  all("details", fresh).forEach((each, at) => (each.open = wereOpen[at] ?? each.open));
  document.querySelector("main").replaceWith(fresh.querySelector("main"));
  document.getElementById("reading").replaceWith(fresh.getElementById("reading"));
  header.dataset.version = version;
  arrange();
  dispatchEvent(new Event("renewed"));
  awaitForecasts();
}

// A page is shown before its slow predictions. Each takes its place as it arrives.
async function awaitForecasts() {
  const address = new URL(location);
  address.searchParams.set("poll", "1");
  while (document.querySelector("[data-pending]")) {
    await pause(FORECAST_POLL_MS);
    const fresh = await fetchPage(address).catch(() => null);
    for (const waiting of all("[data-pending]")) {
      const place = waiting.closest("[data-forecast]");
      const now = fresh && all("[data-forecast]", fresh).find((each) => each.dataset.forecast === place.dataset.forecast);
      if (!now) waiting.replaceWith("No prediction: the viewer has stopped, or the page has changed.");
      else if (!now.querySelector("[data-pending]")) place.replaceWith(now);
    }
  }
}

async function keepUpdating(header) {
  for (;;) {
    await pause(POLL_MS);
    if (!document.hidden) document.getElementById("stopped").hidden = await update(header).then(() => true, () => false);
  }
}

applyTheme();
addEventListener("input", checkPredictedText);
addEventListener("pageshow", checkPredictedText);
addEventListener("click", onClick);
addEventListener("submit", ({ target, submitter }) => target.method === "post" && (submitter.ariaBusy = "true"));
addEventListener("DOMContentLoaded", () => {
  const header = document.querySelector("header");
  arrange();
  if (header.dataset.version) keepUpdating(header);
  awaitForecasts();
});

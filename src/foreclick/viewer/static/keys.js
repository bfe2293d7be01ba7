// The keys, and the ways back. A key never takes over a field or a pane that has the focus.
const SCROLL_KEYS = /^(Arrow|Home$|End$|Page)/;
const recall = (name) => JSON.parse(sessionStorage[name] ?? "null");
const remember = (name, value) => (sessionStorage[name] = JSON.stringify(value));

function isScrollable(element) {
  if (element.closest("[data-panel]")) return true;
  return element.matches(".said, .goal, .card") && (element.scrollHeight > element.clientHeight || element.scrollWidth > element.clientWidth);
}

// The first press of an arrow picks a side of the graph, and the second goes there.
function walk(key) {
  const here = document.activeElement.closest("[data-side]")?.dataset.side;
  const side = { ArrowLeft: "into", ArrowRight: "out" }[key];
  const nodes = all(`[data-side=${side ?? here}] a[href]`);
  if (side && here === side) document.activeElement.click();
  else if (side) (nodes.find((each) => each.matches(".left")) ?? nodes[0])?.focus();
  else if (here) nodes.at((nodes.indexOf(document.activeElement) + (key === "ArrowDown" ? 1 : -1)) % nodes.length).focus();
  return side || here;
}

// Returns whether the key is one of the tree's.
function moveInSearch(key, row) {
  const rows = all(".search-tree summary").filter((each) => !each.parentElement.parentElement.closest("details:not([open])"));
  const at = rows.indexOf(row), fold = row.parentElement;
  const to = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: rows.length - 1 }[key];
  if (to !== undefined) rows[to]?.focus();
  else if (key === "ArrowRight") fold.open = true;
  else if (key !== "ArrowLeft") return false;
  else if (fold.open) fold.open = false;
  else fold.parentElement.closest("details")?.firstElementChild.focus();
  return true;
}

function onKey(event) {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || document.getElementById("keys").open) return;
  if (target.matches(".search-tree summary") && moveInSearch(key, target)) return event.preventDefault();
  const isField = target.matches("input, select"), isPane = isScrollable(target);
  const bound = all("[data-key]").find((each) => each.dataset.key.split(" ").includes(key));
  if (key === "Escape" && (isField || isPane || !bound)) target.blur();
  else if (isField || (isPane && SCROLL_KEYS.test(key))) return;
  else if (bound) bound.matches("input") ? bound.select() : bound.click();
  else if (key === "t") nextTab();
  else if (key === "s") document.querySelector(".search-tree summary")?.focus();
  else if (!(key.startsWith("Arrow") && document.querySelector(".graph") && walk(key))) return;
  event.preventDefault();
}

// An episode's step is remembered for as long as the reader stays in the graph and at decision points.
function linkBackToStep() {
  const label = document.querySelector("[data-step]")?.dataset.step, back = document.getElementById("step");
  const step = back ? (history.state?.step ?? recall("step")) : label && { href: location.pathname + location.search, label };
  remember("step", step ?? null);
  if (!(back && step)) return;
  history.replaceState({ ...history.state, step }, "");
  Object.assign(back.querySelector("a"), { href: step.href, textContent: `Back to ${step.label}` });
  back.hidden = false;
}

function noteMove({ target }) {
  const node = target.closest(".node[href]:not(.same)");
  if (!node) return;
  const side = node.closest("[data-side]").dataset.side === "into" ? "out" : "into";
  const from = document.querySelector(".graph").dataset.state, title = document.querySelector("h1").textContent;
  remember("move", { from, to: node.getAttribute("href"), side, title });
}

// The state that was just left may be on another page of its side. Then it gets a node above the graph.
function markStateLeft() {
  const graph = document.querySelector(".graph"), move = history.state?.move ?? recall("move");
  if (!graph || move?.to !== graph.dataset.state) return remember("move", null);
  history.replaceState({ ...history.state, move }, "");
  let node = all(`[data-side=${move.side}] .node`).find((each) => each.getAttribute("href") === move.from);
  if (!node) {
    node = element("a", "node", element("span", "grow line", move.title));
    node.setAttribute("href", move.from);
    graph.before(element("div", "way-back", node));
    node.parentElement.dataset.side = move.side;
  }
  node.classList.add("left");
}

addEventListener("keydown", onKey);
addEventListener("click", noteMove);
for (const name of ["DOMContentLoaded", "pageshow", "renewed"]) {
  addEventListener(name, linkBackToStep);
  addEventListener(name, markStateLeft);
}

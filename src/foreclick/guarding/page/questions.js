// Keeps the page current. An open question is never redrawn, so that the focus stays where it is.
const TOO_SOON = 500; // A yes that comes so soon after a question appears was meant for something else.
const find = (selector, page = document) => page.querySelector(selector);
let endsAt = 0;

function begin() {
  const yeses = document.querySelectorAll("button:not([value=refuse])");
  yeses.forEach((each) => (each.disabled = true));
  setTimeout(() => yeses.forEach((each) => (each.disabled = false)), TOO_SOON);
  endsAt = Date.now() + 1000 * find("#seconds")?.textContent;
  find("h1").focus();
}

async function follow() {
  for (let changes = document.body.dataset.changes; ; ) {
    const reply = await fetch(`?after=${changes}`);
    if (!reply.ok) throw new Error(reply.statusText);
    const next = new DOMParser().parseFromString(await reply.text(), "text/html");
    [changes, document.title] = [next.body.dataset.changes, next.title];
    find("#waiting").textContent = find("#waiting", next).textContent;
    find("#rulings").replaceWith(find("#rulings", next));
    if (find("main").dataset.question === find("main", next).dataset.question) continue;
    find("main").replaceWith(find("main", next));
    begin();
  }
}

function end() {
  const title = Object.assign(document.createElement("h1"), { textContent: "The guard has stopped" });
  const section = Object.assign(document.createElement("section"), { className: "idle", role: "alert" });
  section.append(title);
  find("main").replaceChildren(section);
  document.title = "Stopped · Foreclick guard";
}

addEventListener("submit", (event) => {
  event.preventDefault();
  fetch("answer", { method: "POST", body: new URLSearchParams(new FormData(event.target, event.submitter)) }).catch(end);
});
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  [...document.querySelectorAll("button")].find((each) => each.ariaKeyShortcuts === event.key?.toLowerCase())?.click();
});
setInterval(() => {
  if (find("#seconds")) find("#seconds").textContent = Math.max(Math.round((endsAt - Date.now()) / 1000), 0);
}, 1000);
begin();
follow().catch(end);

// Search in an export, which has no server to ask. It follows the rules of `queries.py`.
const ROWS = 20, EXCERPT_WORDS = 24;
const TERM = /["“„«]([^"“”„«»]*)["”“»]|['‘]((?:[^'‘’]|(?<=\p{L})['’](?=\p{L}))*)['’](?![\p{L}\p{N}])|(\S+)/gu;
const LETTERS = { ß: "ss", ø: "o", ł: "l", ς: "σ" };

function fold(text) {
  const plain = text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f]/g, "");
  return plain.replace(/[ßøłς]/g, (letter) => LETTERS[letter]).replace(/["'“”„«»‘’\s]+/g, " ").trim();
}

const query = new URLSearchParams(location.search).get("q") ?? "";
const terms = [...query.matchAll(TERM)].map((found) => fold(found[1] ?? found[2] ?? found[3])).filter(Boolean);
const wholes = new Map(
  terms.map((term) => [term, new RegExp(`(?<![\\p{L}\\p{N}])${term.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")}(?![\\p{L}\\p{N}])`, "u")]),
);
const countWhole = (text, wanted) => wanted.filter((term) => wholes.get(term).test(text)).length;

// The few fields that hold the terms between them. Whole words win, and then the earlier field.
function findMatches(fields) {
  const matches = [];
  for (let wanted = terms; wanted.length; ) {
    const worth = ([, text]) => countWhole(fold(text), wanted) * 100 + wanted.filter((term) => fold(text).includes(term)).length;
    const best = fields.reduce((a, b) => (worth(b) > worth(a) ? b : a));
    matches.push(best);
    wanted = wanted.filter((term) => !fold(best[1]).includes(term));
  }
  return matches;
}

function drawMatch([name, text]) {
  const parts = terms.flatMap((term) => term.split(" ")), words = text.split(/\s+/);
  const isMatch = (word) => parts.some((part) => fold(word).includes(part));
  const start = Math.max(0, words.findIndex(isMatch) - EXCERPT_WORDS / 4);
  const shown = words.slice(start).flatMap((word) => [" ", isMatch(word) ? element("mark", "", word) : word]);
  return element("small", "line hit", element("i", "", `${name}:`), start ? " …" : "", ...shown.slice(0, 2 * EXCERPT_WORDS));
}

function drawRow({ href, label, note, fields }) {
  const matches = findMatches(fields);
  const text = element("span", "grow", element("span", "line", label), element("small", "line", note), ...matches.map(drawMatch));
  return Object.assign(element("a", "", text), { href: matches[0][2] ?? href });
}

function search(entries) {
  const texts = entries.map((entry) => [entry, entry.fields.map(([, text]) => fold(text)).join("\n")]);
  const found = texts.filter(([, text]) => terms.every((term) => text.includes(term)));
  return found.sort((a, b) => countWhole(b[1], terms) - countWhole(a[1], terms)).map(([entry]) => entry);
}

function drawList(title, found) {
  const rows = element("div", "card rows"), more = element("button", "button", "Show more");
  more.onclick = () => {
    rows.append(...found.slice(rows.children.length, rows.children.length + ROWS).map(drawRow));
    more.hidden = rows.children.length === found.length;
  };
  more.onclick();
  const heading = element("h2", "", `${title} `, element("small", "", found.length));
  return [Object.assign(heading, { id: title.toLowerCase() }), rows, element("div", "pager", more)];
}

document.querySelector("[name=q]").value = query;
if (terms.length) {
  const counts = element("div", "filters"), results = document.getElementById("found");
  results.append(counts);
  for (const [title, entries] of Object.entries(searchIndex)) {
    const found = search(entries), name = title.toLowerCase();
    counts.append(element("a", "button", `${found.length} ${found.length === 1 ? name.slice(0, -1) : name}`));
    if (!found.length) continue;
    counts.lastChild.href = `#${name}`;
    results.append(...drawList(title, found));
  }
}

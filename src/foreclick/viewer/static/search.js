// Search in an export, which has no server to ask.
const MOST_FOUND = 200;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const query = new URLSearchParams(location.search).get("q") ?? "";
const words = query.toLowerCase().split(/[\s"“”]+/).filter(Boolean);
const found = searchIndex.filter((entry) => words.every((word) => entry.at(-1).includes(word)));
const rows = found.slice(0, MOST_FOUND).map(([view, href, label, note]) => {
  const text = element("span", "grow", element("span", "line", label), element("small", "line", note));
  return Object.assign(element("a", "", text, element("small", "", view)), { href });
});
const count = found.length > MOST_FOUND ? `The first ${MOST_FOUND} of ${found.length}` : `${found.length} found`;
document.querySelector("[name=q]").value = query;
document.getElementById("found").append(element("div", "faint", count), ...rows);
document.getElementById("found").hidden = !words.length;

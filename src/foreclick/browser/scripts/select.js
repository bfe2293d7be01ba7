// Choose options of a <select>, by label before value, and return their labels. Called on an <option>, it chooses that one.
function (wanted) {
  const list = (this.control ?? this).closest("select");
  if (!list) return { problem: "is not a <select>. Click it, and then click an option" };
  if (list.matches(":disabled, [aria-disabled=true]")) return { problem: "is disabled" };
  const options = [...list.options], tidy = (text) => text.replace(/\s+/g, " ").trim();
  const find = (text) =>
    options.find((option) => tidy(option.label) === tidy(text)) ?? options.find((option) => option.value === text);

  const chosen = wanted ? wanted.map(find) : [this];
  if (chosen.includes(undefined)) {
    const labels = options.slice(0, 20).map((option) => JSON.stringify(option.label));
    return { problem: `has no option ${JSON.stringify(wanted[chosen.indexOf(undefined)])}. It has ${labels.join(", ")}` };
  }
  if (chosen.some((option) => option.matches(":disabled"))) return { problem: "has that option disabled" };
  if (chosen.length !== 1 && !list.multiple) return { problem: "takes exactly one option" };

  if (CSS.supports("selector(:open)") && list.matches(":open")) list.blur(); // Closes its pop-up.
  list.focus();
  if (list.multiple) options.forEach((option) => (option.selected = chosen.includes(option)));
  else chosen[0].selected = true;
  const labels = chosen.map((option) => tidy(option.label));
  for (const name of ["input", "change"]) list.dispatchEvent(new Event(name, { bubbles: true, composed: true }));
  return { labels };
}

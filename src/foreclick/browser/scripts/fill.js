// Focus this field for text that replaces its own, and say how to enter it: {kind, text, ...} or {problem}.
// A field that takes no typing is set. For any other, `guard` is left where the next calls find it.
// With null for a text, it only says whether the field can be reached.
function (text, aim, guard, watchLeaving) {
  const TYPED = ["email", "number", "password", "search", "tel", "text", "url", "textarea"];
  const SET = ["color", "date", "datetime-local", "month", "range", "time", "week"];
  const kindOf = (element) => (element.localName === "input" ? element.type : element.localName);
  const isEditor = (element) => element.isContentEditable || Boolean(element.editContext);

  const wraps = !isEditor(this) && this.matches("[role=textbox], [role=searchbox], [role=combobox], [role=spinbutton]");
  const inner = wraps ? (this.shadowRoot ?? this).querySelectorAll("input:not([type=hidden]), textarea, [contenteditable]") : [];
  const field = this.control ?? (inner.length === 1 ? inner[0] : this);

  // A code editor takes its keys through an element that is out of sight, and draws the text around it.
  const isTiny = (element) => element.offsetWidth < 16 || element.offsetHeight < 5;
  const isClipped = (holder) => holder && isTiny(holder) && getComputedStyle(holder).overflow !== "visible";
  const isUnseen = () => isTiny(field) || isClipped(field.parentElement) || getComputedStyle(field).opacity === "0";
  const holderOf = (element) => {
    const holder = element.parentElement ?? element.getRootNode().host;
    return holder && isTiny(holder) ? holderOf(holder) : holder;
  };
  const isDrawn = (kindOf(field) === "textarea" || field.editContext) && field.checkVisibility() && isUnseen();
  const surface = isDrawn ? holderOf(field) : null;

  const placeOf = () => JSON.stringify(field.getBoundingClientRect()), place = placeOf();
  const aimed = aim.call(surface ?? this, { purpose: "reach", name: "", listeners: [] });
  if (aimed.problem || text === null) return aimed;
  if (field.matches(":disabled")) return { problem: "is disabled" };
  if (kindOf(field) === "text") field.focus(); // To show a placeholder, a date field may be text until then.
  const kind = kindOf(field);
  if (!isEditor(field)) watchLeaving(field);

  if (SET.includes(kind)) {
    if (field.readOnly) return { problem: "is read-only" };
    const { set } = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
    const trial = field.cloneNode();
    set.call(trial, text.trim());
    const fits = kind === "range" ? text.trim() && Number(trial.value) === Number(text) : trial.value === text.trim();
    if (!fits) return { unfit: kind };
    field.focus();
    set.call(field, trial.value); // Past any setter that a framework put on the element, so that it sees a change.
    for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true, composed: true }));
    return { kind: "set", text: trial.value };
  }
  if (!TYPED.includes(kind) && !isEditor(field)) {
    return { problem: `is not a text field. Use ${kind === "select" ? "select_option" : "click"}` };
  }
  if (kind === "number" && !/^\s*([-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)?\s*$/i.test(text)) return { problem: "takes only a number" };

  const isLine = field.localName === "input" || field.role === "spinbutton";
  const entered = isLine ? text.replace(/^\n+|\n+$/g, "").replaceAll("\n", " ") : text;
  const how = isLine ? "line" : surface || field.editContext ? "drawn" : kind === "textarea" ? "lines" : "rich";
  const guarded = (window[Symbol.for("foreclick.field")] = guard(field, surface, entered, how));
  const { isAll, ...focused } = guarded.focus();
  return { kind: how, text: entered, ...focused, contained: isAll && placeOf() === place };
}

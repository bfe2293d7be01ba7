// Make this field ready for text that replaces its own: {type: true}. A field that takes no typing is set.
function (text) {
  const field = this.control ?? this;
  if (field.readOnly) return { problem: "is read-only" };
  const kind = field.localName === "input" ? field.type : field.localName;

  if (["color", "date", "datetime-local", "month", "range", "time", "week"].includes(kind)) {
    const { set } = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
    const trial = field.cloneNode();
    set.call(trial, text.trim());
    if (trial.value.toLowerCase() !== text.trim().toLowerCase()) {
      return { problem: `is a ${kind} field, and cannot hold that. Dates are written 2030-01-31, and times 13:05` };
    }
    field.focus();
    set.call(field, trial.value); // Past any setter that a framework put on the element, so that it sees a change.
    for (const name of ["input", "change"]) field.dispatchEvent(new Event(name, { bubbles: true, composed: true }));
    return { type: false };
  }
  if (kind === "number" && Number.isNaN(Number(text))) return { problem: "takes only a number" };

  if (["email", "number", "password", "search", "tel", "text", "url", "textarea"].includes(kind)) {
    field.focus();
    field.select();
  } else if (field.isContentEditable) {
    field.focus();
    getSelection().selectAllChildren(field);
  } else {
    return { problem: `is not a text field. Use ${kind === "select" ? "select_option" : "click"}` };
  }
  return { type: true };
}

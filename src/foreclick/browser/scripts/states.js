// As JSON, what a tree shows and a DOM snapshot lacks, by each element's place in the document. Null where that cannot be told.
() => {
  const all = [...document.querySelectorAll("*")];
  const keepsSecrets = (element) =>
    element instanceof HTMLMediaElement || (element.localName.includes("-") && customElements.get(element.localName));
  if (document.readyState !== "complete" || document.designMode === "on" || all.some(keepsSecrets)) return "null";
  const states = [":focus", ":indeterminate", ":invalid", ":user-invalid", ":is(:open, :modal)"].flatMap((state) => {
    let place = 0;
    return [...document.querySelectorAll(state)].map((element) => [(place = all.indexOf(element, place)), state]);
  });
  const rows = states.map(([place, state]) => `[${place}, "${state}"]`); // Some pages break JSON.stringify.
  return `{"elements": ${all.length}, "states": [${rows}]}`;
}

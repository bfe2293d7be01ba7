// Notes what a page does to a field as it is left, apart from what the click or the key that left it goes on to do.
// A record has the value `from` before `change` and `blur`, and `to` once something else has begun.
(field) => {
  const COMMITS = ["change", "blur"];
  const OTHERS = ["pointerdown", "pointerup", "click", "keydown", "keyup", "beforeinput", "input", "submit"];
  const begin = () => {
    const records = new WeakMap();
    let last = null;
    const hear = (event) => {
      const [target] = event.composedPath();
      const isOpen = last && !("to" in last.record);
      if (isOpen && target === last.target && [...COMMITS, "input"].includes(event.type)) return;
      if (event.type === "keyup" && ["Tab", "Shift"].includes(event.key)) return;
      if (isOpen) last.record.to = last.target.value;
      if (last && event.type === "submit") last.record.submitted = true;
      if (event.isTrusted && COMMITS.includes(event.type) && records.has(target)) {
        last = { target, record: { from: target.value } };
        records.set(target, last.record);
      }
    };
    for (const name of [...COMMITS, ...OTHERS]) addEventListener(name, hear, true);
    return { records, hear };
  };
  const { records, hear } = (window[Symbol.for("foreclick.leaving")] ??= begin());
  records.set(field, null);
  if (field.getRootNode() !== document) field.getRootNode().addEventListener("change", hear, true); // It stays in its root.
}

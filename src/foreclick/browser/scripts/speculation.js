// No interception reaches what speculation rules fetch ahead, so they are taken out. To watch every element
// would slow each load, so rules that lie deeper go when the page is ready or pointed at. Returns how to stop.
() => {
  const EVENTS = ["DOMContentLoaded", "pointerover"], { querySelectorAll } = Document.prototype;
  const drop = () => {
    const holders = ["documentElement", "head", "body"].map((key) => Reflect.get(Document.prototype, key, document));
    for (const each of [document, ...holders]) if (each) observer.observe(each, { childList: true });
    querySelectorAll.call(document, "script[type=speculationrules i]").forEach((each) => each.remove());
  };
  const observer = new MutationObserver(drop);
  drop();
  for (const type of EVENTS) addEventListener(type, drop, true);
  return () => {
    observer.disconnect();
    for (const type of EVENTS) removeEventListener(type, drop, true);
  };
}

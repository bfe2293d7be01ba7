// Messages that a page shows for a moment, such as toasts. Waiting for the page's timers must not lose them.
() => {
  const LIVE = "[role=alert], [role=status], [aria-live=polite], [aria-live=assertive]";
  const VERBS = "loading|saving|searching|sending|processing|uploading|working|fetching|checking|submitting|updating|redirecting";
  const PROGRESS = new RegExp(`(…|\\.{3})$|^(please wait|one moment|${VERBS})\\b`, "i");
  const OUTCOME = /\b(fail|error|invalid|not|done|complete|succe|finish|cancel|stopped)/i;
  const LONGEST = 300, MOST = 50;
  let touched = new Set(), samples = [];

  const isProgress = (text) => PROGRESS.test(text) && !OUTCOME.test(text);
  const linesOf = (element) => (element?.innerText ?? "").split(/[\n\t]/).map((line) => line.trim()).filter(Boolean);
  const floats = (element) =>
    element && !element.matches("body, dialog, [role$=dialog]") && (getComputedStyle(element).position === "fixed" || floats(element.parentElement));
  const isMessage = (element) => {
    const text = element.isConnected && element.checkVisibility({ visibilityProperty: true }) && element.innerText?.trim();
    return text && text.length <= LONGEST && !isProgress(text) && (element.closest(LIVE) || element.querySelector(LIVE) || floats(element));
  };
  const sample = () => {
    const roots = [document];
    for (const root of roots) roots.push(...[...root.querySelectorAll("*")].map((each) => each.shadowRoot).filter(Boolean));
    const all = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
    const shown = (element) => (element?.checkVisibility({ visibilityProperty: true }) ? linesOf(element) : []);
    const lines = new Set([...linesOf(document.body), ...roots.slice(1).flatMap((root) => [...root.children].flatMap(shown))]);
    const holders = new Map([...all(LIVE), ...[...touched].filter(isMessage)].map((each) => [each, shown(each)]));
    samples = [...samples.slice(-MOST), { lines, holders, alerts: all("[role=alert]").flatMap(shown) }];
  };

  return {
    reset: () => void ((touched = new Set()), (samples = [])),
    note(records) {
      for (const { target, addedNodes } of touched.size < MOST ? records : []) {
        for (const node of addedNodes.length ? addedNodes : [target]) touched.add(node.nodeType === 1 ? node : node.parentElement);
      }
      touched.delete(null);
    },
    // The messages that this step has brought up, and that are still there.
    showing: () => [...touched].filter(isMessage),
    // Call it when what the page shows has been there long enough to be read, and may be about to go.
    sample,
    // Each time that lines went: those lines, those that are known to be messages, and the lines that came in their place.
    departures() {
      if (samples.length) sample();
      const last = samples.at(-1)?.lines;
      const found = samples.slice(0, -1).map(({ lines, holders, alerts }, index) => {
        const next = samples[index + 1].lines;
        const went = [...lines].filter((line) => !next.has(line) && !last.has(line) && line.length <= LONGEST && !isProgress(line));
        const emptied = [...holders].flatMap(([holder, own]) => (samples[index + 1].holders.get(holder)?.length ? [] : own));
        return { went: went.slice(0, MOST), messages: [...alerts, ...emptied], came: [...next].filter((line) => !lines.has(line)).slice(0, MOST) };
      });
      samples = samples.slice(-1);
      return found.filter(({ went }) => went.length);
    },
  };
}

// Messages that a page shows for a moment, such as toasts. Waiting for the page's timers must not lose them.
() => {
  const LIVE = "[role=alert], [role=status], [aria-live=polite], [aria-live=assertive]";
  const PROGRESS = /(…|\.\.\.)$|^(please wait|one moment|(?!\w*thing|warning|missing)\w{3,}ing)\b/i;
  const LONGEST = 300, MOST = 50;
  let touched = new Set(), samples = [];

  const linesOf = (element) => (element?.innerText ?? "").split(/[\n\t]/).map((line) => line.trim()).filter(Boolean);
  const floats = (element) =>
    element && !element.matches("body, dialog, [role$=dialog]") && (getComputedStyle(element).position === "fixed" || floats(element.parentElement));
  const isMessage = (element) => {
    const text = element.isConnected && element.checkVisibility({ visibilityProperty: true }) && element.innerText?.trim();
    return text && text.length <= LONGEST && !PROGRESS.test(text) && (element.closest(LIVE) || element.querySelector(LIVE) || floats(element));
  };
  const sample = () => {
    const alerts = [...document.querySelectorAll("[role=alert]")].flatMap(linesOf);
    samples = [...samples.slice(-MOST), { lines: new Set(linesOf(document.body)), alerts }];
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
    // Each time that lines went: those lines, the alerts among them, and the lines that came in their place.
    departures() {
      if (samples.length) sample();
      const last = samples.at(-1)?.lines;
      const found = samples.slice(0, -1).map(({ lines, alerts }, index) => {
        const next = samples[index + 1].lines;
        const went = [...lines].filter((line) => !next.has(line) && !last.has(line) && line.length <= LONGEST && !PROGRESS.test(line));
        return { went: went.slice(0, MOST), alerts, came: [...next].filter((line) => !lines.has(line)).slice(0, MOST) };
      });
      samples = samples.slice(-1);
      return found.filter(({ went }) => went.length);
    },
  };
}

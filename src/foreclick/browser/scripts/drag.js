// Follows one drag, and lets it rest for as long as the page measures time: by a timer, or by reading a clock.
() => {
  const watcher = window[Symbol.for("foreclick")];
  if (!watcher || matchMedia("(scripting: none)").matches) return;
  const FRAME = 16;
  const { due, now, clock } = watcher.timers, earlier = new Set(due.keys());
  const seen = { dropped: false, scrolled: false }, readings = new Set(), ending = new AbortController();

  const spy = (owner, name) => {
    const original = Object.getOwnPropertyDescriptor(owner, name), key = original.get ? "get" : "value";
    const noting = (act) => (...call) => (window.event && readings.add(name), act(...call));
    const spied = new Proxy(original[key], { apply: noting(Reflect.apply), construct: noting(Reflect.construct) });
    Object.defineProperty(owner, name, { ...original, [key]: spied });
    ending.signal.addEventListener("abort", () => Object.defineProperty(owner, name, original));
  };
  const clocks = [[Date, "now"], [window, "Date"], [performance, "now"], [Performance.prototype, "now"], [Event.prototype, "timeStamp"]];
  for (const [owner, name] of clocks) if (Object.getOwnPropertyDescriptor(owner, name)?.configurable) spy(owner, name);
  addEventListener("drop", () => (seen.dropped = true), { capture: true, signal: ending.signal });
  addEventListener("scroll", () => (seen.scrolled = true), { capture: true, signal: ending.signal });

  const nextTask = () =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(port1.close());
      port2.postMessage(0);
    });
  const tick = async () => {
    const end = now() + FRAME;
    while (clock?.nextDue() <= end) clock.fireNext(), await nextTask();
    clock?.moveTo(end);
    // An event's time stamp follows the real clock even under a controlled one.
    if (!clock || readings.has("timeStamp")) await watcher.nextFrame();
  };

  watcher.press.drag = {
    // Waits for the drag's timers that fire within `longest`. A loop or a reading of the clock gets `patience`.
    async rest(longest, patience) {
      await watcher.nextFrame();
      await nextTask();
      seen.scrolled = false;
      const began = now(), timers = () => [...due].filter(([key, at]) => !earlier.has(key) && at - began <= longest);
      const first = timers(), isPending = () => first.some(([key, at]) => due.get(key) === at);
      const isMeasuring = () => readings.size > 0 || timers().length > 0;
      while (now() - began < 2 * longest && (isPending() || (now() - began < patience && isMeasuring()))) await tick();
      if (patience) readings.clear();
      return seen;
    },
    end: () => (ending.abort(), seen),
  };
}

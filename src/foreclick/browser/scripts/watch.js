// Runs before a page's own scripts, and knows what the page has yet to finish. DevTools reports requests and
// navigations, but no timer, so the timer functions are wrapped. The DOM is only read.
(cap, startClock, startChance, trackRestless, catchMisses, trackMessages, watchReplies, trackScripts) => {
  const SHORT = 1500; // A longer timer or animation is not waited for.
  const ANIMATION_PERIOD = 100; // A loop this fast draws something. A slower one polls.
  const READABLE = 500; // What is shown for this long is meant to be read.
  const real = {
    setTimeout: setTimeout.bind(window),
    nextFrame: requestAnimationFrame.bind(window),
    now: performance.now.bind(performance),
    UIEvent,
    Worker,
  };
  const clock = startClock?.();
  const now = clock?.now ?? real.now;

  const awaited = new Map(); // Each timer that is waited for with the signature that its repeats share, and each reply with its source.
  const due = new Map(); // When each timer fires next, whether it is waited for or not.
  const runs = new Map(); // How often each signature has run in this step.
  const endless = new Set(); // Signatures that once outlasted the cap. They are not waited for again.
  const endlessSources = new WeakSet(); // The same for streams, sockets and workers.
  const roots = new Set([document]);
  const restless = trackRestless(), press = catchMisses(), messages = trackMessages(), scripts = trackScripts();
  let running = null, wake = () => {};
  let loading = true, resting = false, step = null, stepBegan = 0;
  let lastActive = 0, lastContent = 0, dullRuns = 0, mutations = 0, requests = 0, slices = 0;
  let sampled = { at: 0, mutations: -1 }, needsFrame = true, atStepStart = -1;
  const reseed = startChance(() => (running?.background ? running.signature : ""));
  let news = { downloads: 0, database: false };

  const wrap = (owner, name, wrapper) => {
    owner[name] = new Proxy(owner[name], {
      apply: (original, self, values) => wrapper.call(self, (...given) => Reflect.apply(original, self, given), ...values),
    });
  };
  const settled = (key) => awaited.delete(key) && (wake(), true);

  // Mutations

  const mutated = (records) => {
    if (!records.length) return;
    [mutations, lastActive, dullRuns] = [mutations + 1, now(), 0];
    // The parser only adds nodes. A script may have removed itself.
    if (!loading || records.some(({ removedNodes }) => removedNodes.length)) scripts.noteScript();
    needsFrame ||= records.some(({ attributeName }) => attributeName !== "value");
    if (records.some(({ type }) => type !== "attributes")) lastContent = now();
    if (resting) restless.note(records, false);
    else if (!loading) messages.note(records);
  };
  const observer = new MutationObserver(mutated);
  const watch = (root) => {
    roots.add(root);
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  };
  watch(document);

  const sampleMessages = () => {
    if (!resting && sampled.mutations !== mutations) messages.sample();
    sampled = { at: now(), mutations };
  };

  // Timers

  // A loop that only moves a bar beside a new message counts that message down, and would take it away.
  const isCountdown = () => now() - lastContent >= READABLE && messages.showing().length > 0;
  // A loop is followed for as long as it keeps doing something. A slow machine has few frames in that time.
  const isLively = (signature, delay) => {
    const patience = !delay && loading ? ANIMATION_PERIOD : SHORT;
    const since = delay > ANIMATION_PERIOD ? lastContent : lastActive; // A caret that blinks does nothing.
    if (now() - since < patience || (!delay && dullRuns < 3)) return !isCountdown();
    if (!loading) endless.add(signature);
    return false;
  };
  const isInput = (event) => event instanceof real.UIEvent || ["input", "change", "submit"].includes(event?.type);
  const isWorthWaiting = (signature, delay, repeats) => {
    // What input starts is the action's doing, even if a poll uses the same helper to set its timers.
    if (!loading && !running && !repeats && isInput(window.event)) return delay <= SHORT;
    // What still repeats this long after loading is a clock or a poll, and no part of the loading.
    if (loading && runs.has(signature) && now() - stepBegan > SHORT) endless.add(signature);
    if (delay > SHORT || endless.has(signature) || running?.background) return false;
    if (repeats && loading && delay > ANIMATION_PERIOD) return false;
    return running?.signature !== signature || isLively(signature, delay);
  };
  // DevTools shows this name in a request's call stack, and such a request is not waited for either.
  const foreclickBackground = (work) => work();
  const schedule = (kind, repeats) => (start, callback, ...rest) => {
    if (typeof callback !== "function") {
      if (kind === "frame") return start(callback);
      const source = String(callback);
      callback = () => (0, eval)(source);
    }
    const delay = Number(rest[0]) || 0;
    const signature = `${delay} ${Function.prototype.toString.call(callback).slice(0, 200)}`;
    const id = start(function (...values) {
      const key = kind + id, background = !awaited.has(key), work = () => Reflect.apply(callback, this, values);
      mutated(observer.takeRecords());
      if (delay >= READABLE || (runs.has(signature) && now() - sampled.at >= READABLE)) sampleMessages();
      running = { signature, background };
      if (repeats) due.set(key, now() + delay);
      else due.delete(key);
      try {
        return background && !clock ? foreclickBackground(work) : work();
      } finally {
        running = null;
        if (background) {
          restless.note(observer.takeRecords(), due.has(key) || endless.has(signature));
        } else {
          dullRuns += 1;
          mutated(observer.takeRecords());
          runs.set(signature, (runs.get(signature) ?? 0) + 1);
        }
        if (!repeats || (!background && !isLively(signature, delay))) settled(key);
      }
    }, ...rest);
    due.set(kind + id, now() + delay);
    if (isWorthWaiting(signature, delay, repeats)) awaited.set(kind + id, signature);
    return id;
  };
  const cancel = (kind) => (stop, id) => void (stop(id), due.delete(kind + id), settled(kind + id));
  wrap(window, "setTimeout", schedule("timer", false));
  wrap(window, "setInterval", schedule("timer", true));
  wrap(window, "requestAnimationFrame", schedule("frame", false));
  wrap(window, "clearTimeout", cancel("timer"));
  wrap(window, "clearInterval", cancel("timer"));
  wrap(window, "cancelAnimationFrame", cancel("frame"));

  // React and others render in slices, joined by messages to themselves, and change the DOM only after the last.
  const { postMessage } = MessagePort.prototype;
  wrap(MessagePort.prototype, "postMessage", (post, ...values) => ((slices += values[0] == null), post(...values)));

  // A page hears of scrolling with the next frame.
  const scrolling = (scroll, ...values) => ((needsFrame = true), scroll(...values));
  for (const name of ["scroll", "scrollTo", "scrollBy"]) for (const owner of [window, Element.prototype]) wrap(owner, name, scrolling);
  wrap(Element.prototype, "scrollIntoView", scrolling);
  for (const name of ["scrollTop", "scrollLeft"]) {
    const property = Object.getOwnPropertyDescriptor(Element.prototype, name);
    wrap(property, "set", scrolling);
    Object.defineProperty(Element.prototype, name, property);
  }

  // Requests

  const request = (send, ...values) => {
    requests += 1;
    if (!running?.background) lastActive = lastContent = now();
    return send(...values);
  };
  wrap(window, "fetch", request);
  wrap(XMLHttpRequest.prototype, "send", request);

  const hold = (source, limit) => {
    const key = {};
    if (!resting && !running?.background && !endlessSources.has(source)) {
      awaited.set(key, source);
      // A worker that let the time pass once is one that does not answer.
      if (limit) real.setTimeout(() => settled(key) && limit >= SHORT && source instanceof real.Worker && endlessSources.add(source), limit);
    }
    return () => settled(key);
  };
  watchReplies({ wrap, hold, isLoading: () => loading });

  wrap(IDBFactory.prototype, "open", (open, ...values) => ((news.database = true), open(...values)));
  window.navigation?.addEventListener("navigate", (event) => (news.downloads += event.downloadRequest !== null));

  // Waiting

  const nextTask = () =>
    new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(port1.close());
      postMessage.call(port2, 0);
    });
  // Scroll, resize, intersection and animation events come with a frame. A frame out of sight gets none.
  const nextFrame = () =>
    new Promise((resolve) => (real.nextFrame(resolve), real.setTimeout(resolve, window === top ? 1000 : 30)));
  const progress = (deadline) => new Promise((resolve) => real.setTimeout((wake = resolve), deadline - real.now()));

  // Skipping to an animation's end fires the same events as waiting for it.
  const finishAnimations = () => {
    const short = [...roots].flatMap((root) => root.getAnimations()).filter((animation) => {
      const { endTime } = animation.effect.getComputedTiming();
      return animation.playState === "running" && endTime <= SHORT && animation.playbackRate !== 0;
    });
    if (short.some((animation) => animation.effect.getComputedTiming().endTime >= 2 * READABLE)) sampleMessages();
    short.forEach((animation) => animation.finish());
    return short.length > 0;
  };
  const isTimer = (source) => typeof source === "string";
  const isReading = () => ![...awaited.values()].every(isTimer);
  // A message with a button, such as "Undo", has to be there when the step ends.
  const releaseDismissals = () => {
    const late = [...awaited].filter(([, signature]) => isTimer(signature) && parseInt(signature) >= 2 * READABLE);
    if (late.length && messages.showing().some((message) => message.querySelector("a[href], button, [role=button]"))) {
      for (const [key] of late) awaited.delete(key);
    }
  };

  // Returns what the page is busy with, after giving it a chance to get on. Empty when it is done.
  const advance = async (deadline, passes) => {
    releaseDismissals();
    if (clock && !isReading()) {
      const next = clock.nextDue();
      if (next <= stepBegan + passes || (awaited.size && next < Infinity)) {
        clock.fireNext();
        await nextTask();
        return "timers";
      }
      clock.moveTo(stepBegan + passes);
    }
    if (awaited.size) {
      const cause = isReading() ? "requests" : "timers";
      await progress(deadline);
      return cause;
    }
    const before = mutations + slices;
    const animated = !endless.has("animations") && finishAnimations();
    if (!animated && (loading ? scripts.isFinal() : !needsFrame && before === atStepStart)) return "";
    if (needsFrame || animated) await nextFrame();
    await nextTask();
    if (animated) return "animations";
    if (awaited.size) return "timers";
    return mutations + slices > before && !endless.has("mutations") ? "mutations" : "";
  };

  // Within an action: whether a timer that is waited for is due in so many milliseconds, and letting those run.
  const hasTimers = (within) => [...awaited.keys()].some((key) => due.get(key) <= now() + within);
  const runTimers = async (within) => {
    const until = now() + within, deadline = real.now() + within + SHORT;
    await nextTask();
    while (hasTimers(until - now()) && real.now() < deadline) {
      clock?.fireNext();
      await (clock ? nextTask() : progress(real.now() + ANIMATION_PERIOD));
    }
  };

  const giveUp = (cause) => {
    for (const [signature, count] of runs) if (count > 1) endless.add(signature);
    for (const source of awaited.values()) if (!isTimer(source)) endlessSources.add(source);
    endless.add(cause);
    awaited.clear();
  };

  // `passes` is how far the controlled clock moves in this step at least.
  // Text that is put in a field, and that the page does nothing about, leaves nothing to come with a frame.
  const quiet = async (thisStep, budget, passes, onlyTyped) => {
    needsFrame ||= !onlyTyped;
    if (matchMedia("(scripting: none)").matches) return { waited: "", capped: false, ...news };
    if (!roots.has(document)) watch(document); // A new frame's first page can keep the window of its empty one.
    if (thisStep !== step) {
      [step, stepBegan, lastActive, lastContent, dullRuns] = [thisStep, now(), now(), now(), 0];
      runs.clear();
      sampled.at = now();
    }
    const deadline = real.now() + budget, requestsBefore = requests;
    let waited = "", capped = false;
    for (let cause; (cause = await advance(deadline, passes)); ) {
      if (!waited || cause !== "mutations") waited = cause;
      capped = real.now() >= deadline || clock?.now() > stepBegan + passes + cap;
      if (capped) giveUp((waited = cause));
      // The controlled clock stands still while a request is out.
      if (capped || (clock && requests > requestsBefore)) break;
    }
    for (const root of roots) if (!root.isConnected) roots.delete(root);
    const report = { waited, capped, missed: press.missed, departures: messages.departures(), final: loading && !waited && scripts.isFinal(), ...news };
    news = { downloads: 0, database: false };
    return report;
  };

  const beginStep = (label) => {
    reseed?.(label);
    loading = resting = needsFrame = false;
    [lastContent, sampled.mutations, atStepStart] = [now(), -1, mutations + slices];
    messages.reset();
    restless.forgetTheRest();
  };
  const endStep = (capped) => {
    if (capped) giveUp("requests");
    [loading, resting, press.wouldMiss, press.missed] = [false, true, null, false];
  };
  // What the page does by itself. `next` is the milliseconds to its next timer.
  const ownChanges = () => ({
    stirred: restless.stirred,
    places: restless.places(),
    next: clock || !due.size ? null : Math.max(0, [...due.values()].reduce((a, b) => Math.min(a, b)) - now()),
  });

  // What a fork must put back before it loads this document again. `earlier` counts the pages before it.
  let storage = null;
  try {
    const earlier = window.navigation?.canGoForward ? null : history.length - 1;
    storage = { local: Object.entries(localStorage), session: Object.entries(sessionStorage), name, earlier };
  } catch {} // A document without an origin has none.

  const watcher = { beginStep, finishAnimations, quiet, endStep, ownChanges, watch, nextFrame, press, timers: { due, now, clock }, storage, hasTimers, runTimers, ...scripts };
  Object.defineProperty(window, Symbol.for("foreclick"), { value: watcher });
}

// Runs before a page's own scripts, and knows what the page has yet to finish. DevTools reports requests and
// navigations, but no timer, so the timer functions are wrapped. The DOM is only read.
(cap, startClock, trackRestless, catchMisses) => {
  const SHORT = 1500; // A longer timer or animation is not waited for.
  const ANIMATION_PERIOD = 100; // A loop this fast draws something. A slower one polls.
  const real = {
    setTimeout: setTimeout.bind(window),
    nextFrame: requestAnimationFrame.bind(window),
    now: performance.now.bind(performance),
    UIEvent,
  };
  const clock = startClock?.();
  const now = clock?.now ?? real.now;

  const awaited = new Map(); // Each timer or body that is waited for, and a signature that its repeats share.
  const due = new Map(); // When each timer fires next, whether it is waited for or not.
  const runs = new Map(); // How often each signature has run in this step.
  const endless = new Set(); // Signatures that once outlasted the cap. They are not waited for again.
  const roots = new Set([document]);
  const restless = trackRestless(), press = catchMisses();
  let running = null, wake = () => {};
  let loading = true, resting = false, step = null, stepBegan = 0;
  let lastActive = 0, dullRuns = 0, mutations = 0, requests = 0, slices = 0;
  let news = { downloads: 0, database: false };

  const wrap = (owner, name, wrapper) => {
    owner[name] = new Proxy(owner[name], {
      apply: (original, self, values) => wrapper((...given) => Reflect.apply(original, self, given), ...values),
    });
  };
  const settled = (key) => awaited.delete(key) && wake();

  // Mutations

  const mutated = (records) => {
    if (!records.length) return;
    [mutations, lastActive, dullRuns] = [mutations + 1, now(), 0];
    if (resting) restless.note(records, false);
  };
  const observer = new MutationObserver(mutated);
  const watch = (root) => {
    roots.add(root);
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  };
  watch(document);

  // Timers

  // A loop is followed for as long as it keeps doing something. A slow machine has few frames in that time.
  const isLively = (delay) => (delay ? now() - lastActive < SHORT : now() - lastActive < ANIMATION_PERIOD || dullRuns < 3);
  const isInput = (event) => event instanceof real.UIEvent || ["input", "change", "submit"].includes(event?.type);
  const isWorthWaiting = (signature, delay, repeats) => {
    // What input starts is the action's doing, even if a poll uses the same helper to set its timers.
    if (!loading && !running && !repeats && isInput(window.event)) return delay <= SHORT;
    // What still repeats this long after loading is a clock or a poll, and no part of the loading.
    if (loading && runs.has(signature) && now() - stepBegan > SHORT) endless.add(signature);
    if (delay > SHORT || endless.has(signature) || running?.background) return false;
    if (repeats && loading && delay > ANIMATION_PERIOD) return false;
    return running?.signature !== signature || isLively(delay);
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
        if (!repeats || !isLively(delay)) settled(key);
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

  // Requests

  const request = (send, ...values) => {
    requests += 1;
    if (!running?.background) lastActive = now();
    return send(...values);
  };
  wrap(window, "fetch", request);
  wrap(XMLHttpRequest.prototype, "send", request);

  // DevTools never sees a fetch end unless its body is read, so the reading is what is waited for.
  const reading = (read, ...values) => {
    const key = {};
    if (!endless.has("body")) awaited.set(key, "body");
    return read(...values).finally(() => settled(key));
  };
  for (const name of ["json", "text", "blob", "arrayBuffer", "formData"]) wrap(Response.prototype, name, reading);
  wrap(ReadableStreamDefaultReader.prototype, "read", reading);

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
    short.forEach((animation) => animation.finish());
    return short.length > 0;
  };
  const isReading = () => [...awaited.values()].includes("body");

  // Returns what the page is busy with, after giving it a chance to get on. Empty when it is done.
  const advance = async (deadline, passes) => {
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
    await nextFrame();
    await nextTask();
    if (animated) return "animations";
    if (awaited.size) return "timers";
    return mutations + slices > before && !endless.has("mutations") ? "mutations" : "";
  };

  const giveUp = (cause) => {
    for (const [signature, count] of runs) if (count > 1) endless.add(signature);
    endless.add(isReading() ? "body" : cause);
    awaited.clear();
  };

  // `passes` is how far the controlled clock moves in this step at least.
  const quiet = async (thisStep, budget, passes) => {
    if (matchMedia("(scripting: none)").matches) return { waited: "", capped: false, ...news };
    if (!roots.has(document)) watch(document); // A new frame's first page can keep the window of its empty one.
    if (thisStep !== step) {
      [step, stepBegan, lastActive, dullRuns] = [thisStep, now(), now(), 0];
      runs.clear();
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
    const report = { waited, capped, missed: press.missed, ...news };
    news = { downloads: 0, database: false };
    return report;
  };

  const beginStep = () => {
    loading = resting = false;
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
    if (window === top) storage = { local: Object.entries(localStorage), session: Object.entries(sessionStorage), name, earlier };
  } catch {} // A document without an origin has none.

  const watcher = { beginStep, quiet, endStep, ownChanges, watch, nextFrame, press, storage };
  Object.defineProperty(window, Symbol.for("foreclick"), { value: watcher });
}

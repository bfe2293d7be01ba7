// A clock that moves only when it is told to. Timers then cost no time, and fire in the same order every run.
(startsAt) => {
  const FRAME = 16;
  const timers = new Map();
  let now = 0, drift = 0, lastId = 0, firing = false;

  // Each reading moves it a little, or a loop that waits for the time to pass would never end.
  const read = () => now + (drift += 0.0001);
  const today = () => Math.floor(startsAt + read());
  const add = (callback, delay, repeats, values) => {
    const wait = Math.max(Number(delay) || 0, repeats || firing ? 4 : 0);
    const run = typeof callback === "function" ? () => callback(...values) : () => (0, eval)(String(callback));
    timers.set(++lastId, { run, due: now + wait, period: repeats && wait });
    return lastId;
  };
  const earliest = () => [...timers].reduce((first, each) => (first[1].due <= each[1].due ? first : each));

  window.setTimeout = (callback, delay, ...values) => add(callback, delay, false, values);
  window.setInterval = (callback, delay, ...values) => add(callback, delay, true, values);
  window.requestAnimationFrame = (callback) => add(() => callback(now), FRAME - (now % FRAME), false, []);
  window.clearTimeout = window.clearInterval = window.cancelAnimationFrame = (id) => void timers.delete(Number(id));
  performance.now = read;
  Date.now = today;
  window.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (RealDate, values, subclass) => Reflect.construct(RealDate, values.length ? values : [today()], subclass),
    apply: (RealDate) => new RealDate(today()).toString(),
  });

  const moveTo = (time) => {
    if (time > now + drift) [now, drift] = [time, 0];
  };
  return {
    now: () => now + Math.floor(drift),
    nextDue: () => (timers.size ? earliest()[1].due : Infinity),
    moveTo,
    fireNext() {
      const [id, timer] = earliest();
      moveTo(timer.due);
      if (timer.period) timer.due += timer.period;
      else timers.delete(id);
      firing = true;
      try {
        timer.run();
      } catch (error) {
        reportError(error);
      }
      firing = false;
    },
  };
}

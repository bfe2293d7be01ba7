// Starts what runs before a page's own scripts. `parts` never change, so Chromium compiles them only once.
(parts, { cap, time, seed, key, load, keepsStorage, readOnly }) => {
  const { notices } = parts;
  delete window[Symbol.for("foreclick start")];
  if (window[Symbol.for("foreclick")] || location.pathname === parts.stub) return;
  if (readOnly) parts.speculation();
  if (keepsStorage) parts.loaded(parts.database, notices.leftBehind);
  const startClock = time === null ? null : () => parts.clock(time);
  const startChance = (backgroundTimer) => (seed ? parts.chance(seed) : parts.keyed(key, load, backgroundTimer));
  parts.watch(cap, startClock, startChance, parts.restless(parts.place), parts.misses, parts.messages, parts.replies, parts.inert);
  if (readOnly) parts.mute(notices.muted);
  parts.clipboard(notices.clipboard);
}

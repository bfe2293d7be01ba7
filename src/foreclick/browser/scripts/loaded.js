// Keeps what a fork needs and could not read later: each database as this document found it, and the
// session's storage as the document leaves it.
(readDatabase, notice) => {
  if (window !== top) return;
  const MOST = 2000; // A store with more records would slow the page, and is not kept.
  const found = new Map(), { open } = IDBFactory.prototype;
  const keep = (name) => readDatabase(open, name, MOST).then(
    (database) => (database?.stores.some(({ keys }) => keys.result.length === MOST) ? undefined : database),
    () => undefined,
  );
  for (const method of ["open", "deleteDatabase"]) {
    IDBFactory.prototype[method] = new Proxy(IDBFactory.prototype[method], {
      apply(original, self, values) {
        if (values.length && !found.has(`${values[0]}`)) found.set(`${values[0]}`, keep(values[0]));
        return Reflect.apply(original, self, values);
      },
    });
  }
  const keepAgain = () => found.forEach((_, name) => found.set(name, keep(name)));
  Object.defineProperty(window, Symbol.for("foreclick databases"), { value: { found, open, keepAgain } });

  const { debug } = console, { navigation } = window, own = navigation?.currentEntry?.key;
  if (!own) return;
  // A restored history was made in one document, so going from one of its pages to the next loads nothing.
  addEventListener("popstate", () => {
    const entry = navigation.currentEntry;
    if (entry.key !== own && entry.getState() === `foreclick ${entry.key}`) location.reload();
  });
  navigation.addEventListener("navigate", ({ destination }) => {
    if (!destination.sameDocument) debug(notice, ...Object.entries(sessionStorage).flat());
  });
}

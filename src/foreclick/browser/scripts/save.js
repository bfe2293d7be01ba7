// Read what this document's origin keeps in the browser, in the form of Playwright's storage state.
// For a fork it also has the session's storage, caches and workers, and how the document found its storage.
(readDatabase, encode) => async (forFork) => {
  const lost = new Set(), lose = (what) => lost.add(what);
  const { found, open } = window[Symbol.for("foreclick databases")] ?? { found: [], open: IDBFactory.prototype.open };
  const all = (items, read) => Promise.all([...items].map(read));
  const items = (entries) => entries.map(([name, value]) => ({ name, value }));
  const base64 = async (body) => (await encode(await body.arrayBuffer())).ab.b;

  const written = async (database) => ({
    ...database,
    stores: await all(database.stores, async ({ keys, values, next, ...store }) => ({
      ...store,
      nextKey: next ? next.result : null,
      records: await all(values.result, async (value, index) => ({
        ...(store.keyPath === null && { keyEncoded: await encode(keys.result[index], lose) }),
        valueEncoded: await encode(value, lose),
      })),
    })),
  });
  const files = async (folder, above) => {
    const entries = await all(await Array.fromAsync(folder), async ([name, handle]) => {
      const path = above + name, type = handle.kind;
      if (type === "file") return { path, type, base64: await base64(await handle.getFile()) };
      return [{ path, type }, ...(await files(handle, `${path}/`))];
    });
    return entries.flat();
  };
  // Another site's reply cannot be read. It is left out, as if the browser had dropped it.
  const cached = async (name) => {
    const cache = await caches.open(name);
    const entries = await all(await cache.keys(), async (request) => {
      const reply = await cache.match(request);
      if (!reply?.status) return [];
      const { status, statusText } = reply, headers = [...reply.headers];
      return { url: request.url, asked: [...request.headers], status, statusText, headers, body: await base64(reply) };
    });
    return { name, entries: entries.flat() };
  };

  const databases = await all(await indexedDB.databases(), ({ name }) => readDatabase(open, name));
  const now = {
    localStorage: items(Object.entries(localStorage)),
    indexedDB: await all(databases.filter(Boolean), written),
    opfs: isSecureContext ? await files(await navigator.storage.getDirectory(), "") : [],
  };
  if (!forFork) return { origin: location.origin, now, lost: [...lost] };

  now.sessionStorage = items(Object.entries(sessionStorage));
  now.caches = isSecureContext ? await all(await caches.keys(), cached) : [];
  now.workers = [...((await navigator.serviceWorker?.getRegistrations()) ?? [])]
    .filter(({ active }) => active)
    .map(({ active, scope, updateViaCache }) => ({ url: active.scriptURL, scope, updateViaCache }));
  const asLoaded = await all(found, async ([name, reading]) => {
    const database = await reading;
    return database === undefined ? [] : [[name, database && (await written(database))]];
  });
  const storage = window[Symbol.for("foreclick")]?.storage;
  const loaded = storage && { localStorage: items(storage.local), sessionStorage: items(storage.session) };
  return { now, loaded, databases: Object.fromEntries(asLoaded.flat()), lost: [...lost] };
}

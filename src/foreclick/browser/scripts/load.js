// Make this document's origin keep what save.js or Playwright has saved. A part that is not given stays as it is.
(decode) => async (state) => {
  const bytes = (base64) => decode({ ab: { b: base64 } });
  const done = (asked) =>
    new Promise((resolve, reject) => {
      asked.onsuccess = asked.oncomplete = () => resolve(asked.result);
      asked.onerror = asked.onabort = (event) => reject(event.target.error);
    });
  const part = (record, name) => (`${name}Encoded` in record ? decode(record[`${name}Encoded`]) : record[name]);

  const fillStore = (store, { nextKey }, records) => {
    store.clear();
    if (nextKey > 1) {
      const key = nextKey - 1, path = store.keyPath?.split(".");
      if (path) store.put(path.reduceRight((inner, name) => ({ [name]: inner }), key));
      else store.put(null, key);
      store.delete(key);
    }
    for (const [key, value] of records) store.put(value, store.keyPath === null ? key : undefined);
  };
  const putDatabase = async ({ name, version, stores }) => {
    const opening = indexedDB.open(name, version);
    opening.onupgradeneeded = () => {
      for (const { name, keyPath, keyPathArray, autoIncrement, indexes } of stores) {
        const store = opening.result.createObjectStore(name, { keyPath: keyPathArray ?? keyPath, autoIncrement });
        for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath, index);
      }
    };
    const database = await done(opening);
    try {
      const pair = async (record) => [await part(record, "key"), await part(record, "value")];
      const records = await Promise.all(stores.map((store) => Promise.all(store.records.map(pair))));
      if (!stores.length) return;
      const work = database.transaction(stores.map(({ name }) => name), "readwrite");
      stores.forEach((store, index) => fillStore(work.objectStore(store.name), store, records[index]));
      await done(work);
    } finally {
      database.close();
    }
  };
  const putFile = async ({ path, type, base64 }) => {
    const names = path.split("/"), file = type === "file" && names.pop();
    let folder = await navigator.storage.getDirectory();
    for (const name of names) folder = await folder.getDirectoryHandle(name, { create: true });
    if (!file) return;
    const stream = await (await folder.getFileHandle(file, { create: true })).createWritable();
    await stream.write(await bytes(base64));
    await stream.close();
  };
  const putCache = async ({ name, entries }) => {
    const cache = await caches.open(name);
    for (const { url, asked, body, ...reply } of entries) {
      await cache.put(new Request(url, { headers: asked }), new Response(body ? await bytes(body) : null, reply));
    }
  };
  const startWorker = async ({ url, ...options }) => {
    const { serviceWorker } = navigator;
    // A registration does not say whether its script is a module.
    const registration = await serviceWorker.register(url, options)
      .catch(() => serviceWorker.register(url, { ...options, type: "module" }));
    const worker = registration.installing ?? registration.waiting ?? registration.active;
    while (worker.state !== "activated") {
      if (worker.state === "redundant") throw new Error("Its service worker could not be installed");
      await new Promise((resolve) => (worker.onstatechange = resolve));
    }
  };

  for (const area of ["localStorage", "sessionStorage"].filter((area) => state[area])) {
    window[area].clear();
    for (const { name, value } of state[area]) window[area].setItem(name, value);
  }
  const putData = async () => {
    await Promise.all((state.indexedDB ?? []).map(putDatabase));
    for (const each of state.opfs ?? []) await putFile(each);
    for (const each of state.caches ?? []) await putCache(each);
  };
  await putData();
  if (state.workers?.length) {
    await Promise.all(state.workers.map(startWorker));
    await putData(); // An install finds the data, as an update would, and may change it.
  }
}

// Read one database of IndexedDB, and leave it as it was. Null if there is none. It is read before anything
// that is asked of it later. `most` limits the records of each store.
(open, name, most) =>
  new Promise((resolve, reject) => {
    const opening = open.call(indexedDB, name);
    opening.onupgradeneeded = () => (resolve(null), opening.transaction.abort());
    opening.onerror = (event) => (event.preventDefault(), reject(opening.error));
    opening.onsuccess = () => {
      const database = opening.result, { version } = database, names = [...database.objectStoreNames];
      const work = names.length ? database.transaction(names, "readwrite") : null;
      database.close();
      if (!work) return resolve({ name, version, stores: [] });
      const path = ({ keyPath }) => (Array.isArray(keyPath) ? { keyPathArray: keyPath } : { keyPath });
      const stores = names.map((name) => {
        const store = work.objectStore(name), { autoIncrement } = store;
        const indexes = [...store.indexNames].map((name) => {
          const index = store.index(name);
          return { name, ...path(index), unique: index.unique, multiEntry: index.multiEntry };
        });
        const keys = store.getAllKeys(null, most), values = store.getAll(null, most);
        // Only adding a record shows the next key. Aborting takes it back.
        return { name, ...path(store), autoIncrement, indexes, keys, values, next: autoIncrement && store.add({}) };
      });
      work.objectStore(names[0]).count().onsuccess = () => (resolve({ name, version, stores }), work.abort());
      work.onabort = () => reject(work.error);
    };
  })

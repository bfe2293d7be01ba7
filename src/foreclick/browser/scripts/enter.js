// On an empty page of the site's origin: set its storage, and make these addresses the tab's history.
(storage, history) => {
  if (storage) {
    for (const [area, entries] of [[localStorage, storage.local], [sessionStorage, storage.session]]) {
      area.clear();
      for (const [key, value] of entries ?? []) area.setItem(key, value);
    }
    window.name = storage.name ?? "";
  }
  const own = location.href;
  history.forEach((url, index) => {
    window.history[index ? "pushState" : "replaceState"](null, "", url);
    if (url !== own) navigation.updateCurrentEntry({ state: `foreclick ${navigation.currentEntry.key}` }); // For loaded.js.
  });
}

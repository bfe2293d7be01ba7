// A service worker can have Chromium fetch a page ahead of it, and no interception reaches that request.
// So the worker fetches the page itself.
() => {
  const replies = new WeakMap();
  let enabled = false;
  NavigationPreloadManager.prototype.enable = async () => void (enabled = true);
  InstallEvent.prototype.addRoutes = async () => {};
  Object.defineProperty(FetchEvent.prototype, "preloadResponse", {
    get() {
      const { request } = this, isPreloaded = enabled && request.mode === "navigate" && request.method === "GET";
      if (!replies.has(this)) replies.set(this, isPreloaded ? fetch(request) : Promise.resolve());
      return replies.get(this);
    },
  });
}

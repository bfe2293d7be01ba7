// For our tabs in the user's own browser, where only the requests of these tabs can be paused.
(notice) => {
  // These workers serve the user's tabs too. Pages do without them.
  delete window.SharedWorker;
  delete Navigator.prototype.serviceWorker;

  // A page that returns from the back-forward cache does not announce its frames. This keeps it out of there.
  addEventListener("unload", () => {});

  // A tab that is opened with a modifier key asks for its page before we can pause that.
  const { debug } = console;
  const submits = (node) => node.form && ["submit", "image"].includes(node.type);
  const opens = (event) => event.type === "keypress"
    ? event.key === "Enter" && event.composedPath()[0].matches?.("input")
    : event.composedPath().some((node) => node.matches?.(":any-link") || submits(node));
  for (const type of ["click", "auxclick", "keypress"]) {
    addEventListener(type, (event) => {
      if ((event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || event.button === 1) && opens(event)) {
        event.preventDefault();
        debug(notice);
      }
    }, true);
  }
}

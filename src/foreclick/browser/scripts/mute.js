// No interception reaches a socket's messages, so a read-only page or worker reports them and sends none.
(notice) => {
  const { send } = WebSocket.prototype, { debug } = console;
  WebSocket.prototype.send = function (data) {
    if (this.readyState === WebSocket.OPEN) debug(notice, this.url);
    else send.call(this, data);
  };
  // Nor does any reach a page that is fetched ahead of its service worker.
  if (globalThis.NavigationPreloadManager) NavigationPreloadManager.prototype.enable = async () => {};
  delete globalThis.WebSocketStream;
  delete globalThis.WebTransport;
}

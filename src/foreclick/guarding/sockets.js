// No interception reaches a socket's messages, so each waits here, in order, until the guard has decided.
// Only the guard knows `key`.
(name, key) => {
  const symbol = Symbol.for(name), { WebSocket, console, JSON: { stringify } } = globalThis;
  if (!WebSocket || symbol in globalThis) return;
  const { send, close } = WebSocket.prototype, queues = new Map(), LONGEST = 2_000_001;
  const tell = globalThis[name];
  delete globalThis[name];
  let count = 0, isGuarded = true;

  const copy = (data) => {
    if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
    return data instanceof ArrayBuffer ? data.slice() : data instanceof Blob ? data : String(data);
  };
  const flush = (socket) => {
    const queue = queues.get(socket);
    while (queue.length && queue[0].isApproved !== undefined) {
      const { isApproved, go } = queue.shift();
      if (isApproved) go();
    }
    if (!queue.length) queues.delete(socket);
  };
  WebSocket.prototype.send = function (given) {
    if (!isGuarded || this.readyState !== WebSocket.OPEN) return send.call(this, given);
    const data = copy(given), number = ++count;
    if (!queues.has(this)) queues.set(this, []);
    queues.get(this).push({ number, socket: this, go: () => send.call(this, data) });
    const text = typeof data === "string" ? data.slice(0, LONGEST) : `${data.size ?? data.byteLength} bytes`;
    (tell ?? globalThis[name])(stringify({ number, url: this.url, text }));
  };
  WebSocket.prototype.close = function (...values) {
    if (!queues.has(this)) return close.apply(this, values);
    queues.get(this).push({ isApproved: true, go: () => close.apply(this, values) });
  };

  // Says whether the message could still be sent. With no number, the guard is leaving.
  const decide = (given, number, refusal) => {
    if (given !== key) return false;
    if (number === null) return (isGuarded = false);
    const held = [...queues.values()].flat().find((each) => each.number === number);
    if (!held) return false;
    const isOpen = held.socket.readyState === WebSocket.OPEN;
    if (refusal) console.error(refusal);
    held.isApproved = !refusal;
    flush(held.socket);
    return isOpen;
  };
  Object.defineProperty(globalThis, symbol, { value: decide });
  // These cannot be held, so a page falls back on what can.
  delete globalThis.ServiceWorkerRegistration?.prototype.backgroundFetch;
  delete globalThis.BackgroundFetchManager;
  delete globalThis.WebSocketStream;
  delete globalThis.WebTransport;
}

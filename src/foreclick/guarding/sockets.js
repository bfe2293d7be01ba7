// No interception reaches a socket's messages, so each waits here, in order, until the guard has decided.
// Only the guard knows `key`.
(name, key, isUnseen) => {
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

  // Nor does any reach a shared worker that was running before the guard, so that one may only read.
  const check = (method = "GET") => {
    if (isGuarded && !/^(GET|HEAD|OPTIONS)$/i.test(method)) throw new TypeError("Foreclick's guard refused this write.");
  };
  if (isUnseen) {
    const { fetch } = globalThis, { open } = XMLHttpRequest.prototype;
    globalThis.fetch = async (given, options) => (check(options?.method ?? given?.method), fetch(given, options));
    XMLHttpRequest.prototype.open = function (method, ...rest) {
      return check(method), open.call(this, method, ...rest);
    };
  }

  // Says whether the message could still be sent. With no number, the guard is leaving.
  // A heartbeat `overtakes`, or the server would hang up while a person thinks.
  const decide = (given, number, refusal, overtakes) => {
    if (given !== key) return false;
    if (number === null) return (isGuarded = false);
    const held = [...queues.values()].flat().find((each) => each.number === number);
    if (!held) return false;
    const isOpen = held.socket.readyState === WebSocket.OPEN;
    if (refusal) console.error(refusal);
    held.isApproved = !refusal;
    const queue = queues.get(held.socket);
    if (overtakes) queue.unshift(...queue.splice(queue.indexOf(held), 1));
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

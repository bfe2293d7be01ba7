// No interception reaches a socket's messages, so a read-only page or worker reports them and sends none.
// It can be handed the frames that answered the same message on another page, or be told to send one after all.
(notice) => {
  const REMEMBERED = 200, SAME_FRAME = 3000; // A text that comes both ways within so many ms is one frame.
  const { send } = WebSocket.prototype, { debug } = console;
  const sockets = new Map(), states = new WeakMap();
  let count = 0;
  const take = (list, matches) => {
    const index = list.findIndex(matches);
    return index >= 0 && list.splice(index, 1);
  };
  const construct = (...values) => {
    const socket = Reflect.construct(...values), state = { number: ++count, received: [], handed: [], held: new Map(), serial: 0 };
    sockets.set(state.number, socket);
    states.set(socket, state);
    socket.addEventListener("close", () => sockets.delete(state.number));
    socket.addEventListener("message", (event) => {
      if (!event.isTrusted || typeof event.data !== "string") return;
      const isSame = ({ data, timeStamp }) => data === event.data && event.timeStamp - timeStamp < SAME_FRAME;
      if (take(state.handed, isSame)) event.stopImmediatePropagation();
      else if (state.received.push(event.data) > REMEMBERED) state.received.shift();
    });
    return socket;
  };
  const hand = (number, data) => {
    const socket = sockets.get(number), state = states.get(socket);
    if (socket?.readyState !== WebSocket.OPEN || take(state.received, (text) => text === data)) return;
    const event = new MessageEvent("message", { data, origin: new URL(socket.url).origin });
    state.handed.push(event);
    socket.dispatchEvent(event);
  };
  hand.send = (number, serial) => {
    const socket = sockets.get(number), held = states.get(socket)?.held, data = held?.get(serial);
    if (held?.delete(serial)) send.call(socket, data);
  };
  Object.defineProperty(globalThis, Symbol.for("foreclick sockets"), { value: hand, configurable: true });
  globalThis.WebSocket = WebSocket.prototype.constructor = new Proxy(WebSocket, { construct });
  WebSocket.prototype.send = function (data) {
    if (this.readyState !== WebSocket.OPEN) return send.call(this, data);
    const isBinary = data instanceof Blob || data instanceof ArrayBuffer || ArrayBuffer.isView(data);
    const message = isBinary ? new Blob([data]) : `${data}`, state = states.get(this); // The page may reuse its buffer.
    state?.held.set(++state.serial, message).delete(state.serial - REMEMBERED);
    debug(notice, this.url, state?.number, isBinary ? null : message, state?.serial);
  };
  // Nor does any reach a page that is fetched ahead of its service worker.
  if (globalThis.NavigationPreloadManager) NavigationPreloadManager.prototype.enable = async () => {};
  delete globalThis.WebSocketStream;
  delete globalThis.WebTransport;
}

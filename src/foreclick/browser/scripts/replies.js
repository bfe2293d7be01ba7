// What a page waits for beside its timers: bodies, streams, sockets, workers and storage.
// `hold(source, limit)` keeps the step open until the function that it returns is called, or for `limit` ms.
({ wrap, hold, isLoading }) => {
  const FIRST_REPLY = 1500; // How long a socket or a worker is given to answer.
  const nextReply = () => (isLoading() ? 50 : 600); // A longer pause ends a reply that comes in parts.
  const on = (target, names, listener) => names.split(" ").forEach((name) => target.addEventListener(name, listener));
  const wrapAll = (owner, names, wrapper) => names.split(" ").forEach((name) => owner?.[name] && wrap(owner, name, wrapper));

  // DevTools never sees a fetch end unless its body is read, so the reading is what is waited for.
  function untilSettled(call, ...values) {
    return call(...values).finally(hold(this));
  }
  wrapAll(Response.prototype, "json text blob bytes arrayBuffer formData", function (call) {
    const isQuiet = this.headers.get("content-type")?.endsWith("; quiet=1"); // A mirror never ends such a reply.
    return isQuiet ? call() : untilSettled.call(this, call);
  });
  wrapAll(Blob.prototype, "text bytes arrayBuffer", untilSettled);
  wrapAll(window.CacheStorage?.prototype, "open match", untilSettled);
  wrapAll(window.Cache?.prototype, "match put", untilSettled);
  wrapAll(window.SubtleCrypto?.prototype, "digest decrypt encrypt deriveBits deriveKey importKey sign", untilSettled);

  // A stream that is opened while the page loads may be meant to stay open.
  function untilRead(read, ...values) {
    return read(...values).finally(hold(this, isLoading() ? FIRST_REPLY : 0));
  }
  const iterated = (iterate, ...values) => {
    const iterator = iterate(...values);
    wrap(iterator, "next", untilRead);
    return iterator;
  };
  wrap(ReadableStreamDefaultReader.prototype, "read", untilRead);
  wrap(ReadableStreamBYOBReader.prototype, "read", untilRead);
  wrap(ReadableStream.prototype, "pipeTo", untilRead);
  for (const name of ["values", Symbol.asyncIterator]) wrap(ReadableStream.prototype, name, iterated);

  // Only what this step opened or wrote to is waited for, and then for as long as it goes on answering.
  const expected = new WeakMap();
  const expectReply = (source, limit) => {
    if (!expected.has(source)) {
      on(source, "message", () => expected.get(source)() && expectReply(source, source instanceof Worker ? 50 : nextReply()));
      on(source, "error close", () => expected.get(source)());
    }
    const earlier = expected.get(source);
    expected.set(source, hold(source, limit));
    earlier?.();
  };
  for (const name of ["WebSocket", "EventSource"]) {
    const construct = (...values) => {
      const source = Reflect.construct(...values);
      expectReply(source, FIRST_REPLY);
      on(source, "open", () => isLoading() && expectReply(source, nextReply()));
      return source;
    };
    window[name] = window[name].prototype.constructor = new Proxy(window[name], { construct });
  }
  function sent(send, ...values) {
    send(...values);
    expectReply(this, FIRST_REPLY);
  }
  wrap(WebSocket.prototype, "send", sent);
  wrap(Worker.prototype, "postMessage", sent);
  wrap(EventSource.prototype, "close", function (close) {
    close();
    expected.get(this)?.();
  });
  // An event with a name of its own is heard only by those who know the name.
  wrap(EventSource.prototype, "addEventListener", function (add, name, ...values) {
    add(name, ...values);
    if (!["open", "message", "error", "close"].includes(name)) add(name, () => expected.get(this)?.() && expectReply(this, nextReply()));
  });

  const untilEvent = (names) =>
    function (start, ...values) {
      const started = start(...values);
      on(started ?? this, names, hold(this, FIRST_REPLY));
      return started;
    };
  wrapAll(IDBFactory.prototype, "open deleteDatabase", untilEvent("success error blocked"));
  wrap(IDBDatabase.prototype, "transaction", untilEvent("complete abort"));
  wrapAll(FileReader.prototype, "readAsText readAsDataURL readAsArrayBuffer", untilEvent("loadend"));

  wrapAll(window.ServiceWorkerContainer?.prototype, "register", function (register, ...values) {
    const release = hold(this, 2 * FIRST_REPLY), registered = register(...values);
    const follow = (worker) => on(worker, "statechange", () => ["activated", "redundant"].includes(worker.state) && release());
    // One that is to replace another waits until the page has closed.
    registered.then(({ installing, active }) => (installing && !active ? follow(installing) : release()), release);
    return registered;
  });

  // Work that schedules more of itself is a loop, and only its first turn is waited for.
  let isWorking = false;
  const untilRun = (schedule, work, ...values) => {
    const release = isWorking ? () => {} : hold(work, 200);
    const run = (...given) => {
      try {
        return (isWorking = true), work(...given);
      } finally {
        isWorking = false;
        release();
      }
    };
    return schedule(run, ...values);
  };
  wrap(window, "requestIdleCallback", untilRun);
  wrapAll(window.Scheduler?.prototype, "postTask", untilRun);
}

// Keeps a document away from the system's clipboard. What it copies is reported, and what it reads is asked for.
(notice) => {
  const { debug } = console, { stringify } = JSON, { execCommand } = Document.prototype;
  const write = (entries) => void (entries.length && debug(notice, stringify(Object.fromEntries(entries))));
  const read = () => new Promise((resolve, reject) => {
    if (document.featurePolicy?.allowsFeature("clipboard-read") === false) reject(new DOMException("Not allowed.", "NotAllowedError"));
    else own.readers.push(resolve), debug(notice);
  });
  const active = (root = document) => (root.activeElement?.shadowRoot && active(root.activeElement.shadowRoot)) || root.activeElement;

  const copy = (type, target = active() ?? document) => {
    if (active()?.type === "password") return true;
    const clipboardData = new DataTransfer(), selection = getSelection(), holder = document.createElement("div");
    if (!target.dispatchEvent(new ClipboardEvent(type, { clipboardData, bubbles: true, cancelable: true, composed: true }))) {
      write(clipboardData.types.map((each) => [each, clipboardData.getData(each)]));
    } else if (String(selection)) {
      holder.append(selection.getRangeAt(0).cloneContents());
      const entries = [["text/plain", String(selection)], ...(holder.innerHTML ? [["text/html", holder.innerHTML]] : [])];
      if (type === "copy" || execCommand.call(document, "delete")) write(entries);
    }
    return true;
  };
  const replace = (event) => {
    if (!event.isTrusted) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.type === "paste") own.paste?.();
    else copy(event.type, event.target.shadowRoot ? active() : event.target);
  };
  let listensIn = document;
  const listen = () => {
    for (const type of ["copy", "cut", "paste"]) {
      if (listensIn !== document) removeEventListener(type, replace, true); // As in misses.js.
      addEventListener(type, replace, true);
    }
    listensIn = document;
  };
  const own = { readers: [], active, copy, listen };
  Object.defineProperty(window, Symbol.for("foreclick.clipboard"), { value: own });
  listen();

  // `document.open` drops the listeners, so the page's own may then hear a real paste first.
  const { get } = Object.getOwnPropertyDescriptor(ClipboardEvent.prototype, "clipboardData");
  Object.defineProperty(ClipboardEvent.prototype, "clipboardData", { get() { return this.isTrusted ? new DataTransfer() : get.call(this); } });
  Document.prototype.execCommand = function (name, ...rest) {
    return /^(copy|cut)$/i.test(name) ? copy(name.toLowerCase()) : execCommand.call(this, name, ...rest);
  };
  const entryOf = (item) => async (type) => {
    const body = new Response(await item.getType(type));
    return [type, type.includes("text/") ? await body.text() : [...new Uint8Array(await body.arrayBuffer())]];
  };
  if (navigator.clipboard) Object.assign(Object.getPrototypeOf(navigator.clipboard), {
    writeText: async (text) => write([["text/plain", String(text)]]),
    write: async ([item]) => write(await Promise.all(item.types.map(entryOf(item)))),
    readText: async () => (await read()).text,
    read: async () => (await read()).items(),
  });
}

// The events that elements respond to with no listener of their own, because a library listens further up.
(elements, mark) => {
  const HANDLER = /^[_$]*(?:on)?(click|d(?:ou)?ble?click|contextmenu|(?:pointer|mouse)(?:down|up|enter|over)|drop|dragover)$/i;
  const SAYS_DROP = /\bdrop[-_]?(?:zone|pable|list|target|area)(?![-_]*\w)/i;
  const isPlain = (value) => value && Object.getPrototypeOf(value) === Object.prototype;

  const markHandler = (element, name, value) => {
    const event = typeof value === "function" && HANDLER.exec(name)?.[1];
    if (event) mark(element, event.toLowerCase().replace("double", "dbl"));
  };
  // A record of listeners by event, in which each may name the descendants that it serves.
  const markDelegates = (holder, events) => {
    for (const [event, listeners] of Object.entries(events ?? {})) {
      if (!HANDLER.test(event) || !Array.isArray(listeners)) continue;
      for (const { selector } of listeners) {
        try {
          if (selector && selector !== "*") holder.querySelectorAll(selector.replace(/^\s*>/, ":scope >")).forEach((each) => mark(each, event));
        } catch {} // The library knows selectors that CSS does not.
      }
    }
  };

  for (const element of [document, ...elements]) {
    // Libraries keep handlers on the element itself, singly or in a record.
    for (const key of Reflect.ownKeys(element)) {
      const { value } = Object.getOwnPropertyDescriptor(element, key);
      if (isPlain(value)) {
        for (const [name, each] of Object.entries(Object.getOwnPropertyDescriptors(value))) markHandler(element, name, each.value);
        markDelegates(element, value.events);
      } else if (typeof value === "number" && String(key).startsWith("jQuery")) {
        markDelegates(element, window.jQuery?.cache?.[value]?.events);
      } else {
        markHandler(element, String(key), value);
      }
    }
  }
  // What follows the pointer by itself needs no listener on its targets, and only labels them.
  for (const element of document.querySelectorAll("[class*=drop i]")) {
    if (SAYS_DROP.test(element.getAttribute("class"))) mark(element, "drop");
  }
}

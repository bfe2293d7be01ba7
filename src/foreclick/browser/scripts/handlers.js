// The events that elements respond to with no listener of their own, because a library listens further up.
(elements, mark) => {
  const HANDLER = /^[_$]*(?:on)?((?:dbl|double)?click|contextmenu|(?:pointer|mouse)(?:down|up|enter|over)|drop|dragover)$/i;
  const SAYS_DROP = /\bdrop[-_]?(?:zone|pable|list|target|area)(?![-_]*\w)/i;
  const isPlain = (value) => value && Object.getPrototypeOf(value) === Object.prototype;

  const markHandler = (element, record, name) => {
    const event = HANDLER.exec(String(name))?.[1];
    if (event && typeof record[name] === "function") mark(element, event.toLowerCase().replace("double", "dbl"));
  };
  // A record of listeners by event, in which each may name the descendants that it serves.
  const markDelegates = (holder, events) => {
    for (const [event, listeners] of events ? Object.entries(events) : []) {
      if (!HANDLER.test(event) || !Array.isArray(listeners)) continue;
      for (const { selector } of listeners.filter((each) => each?.selector && each.selector !== "*")) {
        try {
          for (const each of holder.querySelectorAll(selector.replace(/^\s*>/, ":scope >"))) mark(each, event);
        } catch {} // The library knows selectors that CSS does not.
      }
    }
  };

  for (const element of [document, ...elements]) {
    // Libraries keep handlers on the element itself, singly or in a record.
    for (const key of Reflect.ownKeys(element)) {
      const { value } = Object.getOwnPropertyDescriptor(element, key);
      if (isPlain(value)) {
        for (const name of Object.keys(value)) markHandler(element, value, name);
        markDelegates(element, value.events);
      } else if (typeof value === "number" && String(key).startsWith("jQuery")) {
        markDelegates(element, window.jQuery?.cache?.[value]?.events);
      } else {
        markHandler(element, element, key);
      }
    }
  }
  // What follows the pointer by itself needs no listener on its targets, and only labels them.
  for (const element of document.querySelectorAll("[class*=drop i]")) {
    if (SAYS_DROP.test(element.getAttribute("class"))) mark(element, "drop");
  }
}

// Tells the guard which control is used, whoever uses it. It runs in a world of its own, which no page sees.
(dropRules) => (name) => {
  const CONTROLS = "a[href], button, input, select, textarea, summary, [contenteditable], [onclick], [role=button], " +
    "[role=link], [role^=menuitem], [role=tab], [role=switch], [role=checkbox], [role=radio], [role=option]";
  const HOLDERS = { "dialog, [role$=dialog]": "dialog", "tr, [role=row]": "row", li: "listitem", form: "form" };
  const INPUT_ROLES = { submit: "button", button: "button", image: "button", reset: "button", file: "button",
    checkbox: "checkbox", radio: "radio", search: "searchbox", range: "slider" };
  const ROLES = { A: "link", BUTTON: "button", SELECT: "combobox", TEXTAREA: "textbox", SUMMARY: "DisclosureTriangle" };
  const LONGEST_TEXT = 300, LONGEST_VALUE = 10_000, MOST_FIELDS = 300, CARD_DEPTH = 4;
  const tell = (report) => globalThis[name](JSON.stringify(report));
  // A form's fields hide its own properties of the same names.
  const attribute = (element, key) => Element.prototype.getAttribute.call(element, key);
  const own = (kind, key, element) => Reflect.get(kind.prototype, key, element);
  const find = (selector) => Document.prototype.querySelectorAll.call(document, selector);
  const short = (text) => (text ?? "").slice(0, 10 * LONGEST_TEXT).replace(/\s+/g, " ").trim().slice(0, LONGEST_TEXT);

  const roleOf = (element) =>
    attribute(element, "role") ?? ROLES[element.tagName] ??
    (element.tagName === "INPUT" ? INPUT_ROLES[element.type] ?? "textbox" : element.isContentEditable ? "textbox" : "generic");
  const isTyped = (element) => element instanceof Element && /^(text|search)box$/.test(roleOf(element));
  const nameOf = (element) => {
    const isField = isTyped(element) || element.tagName === "SELECT";
    const shown = isField ? element.placeholder : element.tagName === "INPUT" && roleOf(element) === "button" ? element.value : element.innerText;
    const names = [element.ariaLabel, element.ariaLabelledByElements?.[0]?.innerText, element.labels?.[0]?.innerText,
      shown, element.title, element.alt, element.querySelector("img")?.alt, isField ? element.name : ""];
    return names.map(short).find(Boolean) ?? "";
  };
  const formOf = (element) => {
    const { form } = element;
    if (!(form instanceof HTMLFormElement)) return null;
    const fields = [...own(HTMLFormElement, "elements", form)].filter((each) => each.matches("input, select, textarea") && roleOf(each) !== "button");
    return {
      address: attribute(element, "formaction") || attribute(form, "action") || "",
      method: attribute(element, "formmethod") || attribute(form, "method") || "",
      fields: fields.slice(0, MOST_FIELDS).map((each) =>
        [each.name, each.tagName === "INPUT" ? each.type : each.localName, each.type === "hidden" ? short(each.value) : ""]),
    };
  };
  const textOf = (element) => (element instanceof HTMLElement ? short(own(HTMLElement, "innerText", element)) : "");
  // What has no row, as a card has none, goes by the nearest short text around it.
  const holderOf = (element) => {
    const name = textOf(element), found = Object.keys(HOLDERS).find((each) => element.closest(each));
    if (found && textOf(element.closest(found)) !== name) return [HOLDERS[found], textOf(element.closest(found))];
    for (let at = element, left = CARD_DEPTH; left-- && (at = own(Node, "parentElement", at)) && at !== document.body; ) {
      const text = own(Node, "textContent", at).length < 20 * LONGEST_TEXT && textOf(at);
      if (text === false || text.length >= LONGEST_TEXT) break;
      const buttons = [...at.querySelectorAll(`button, ${element.localName}`)].map(textOf);
      if (buttons.filter((each) => each === name).length > 1) break; // It holds several cards.
      if (text.length > buttons.join(" ").length) return ["generic", text];
    }
    return ["generic", ""];
  };
  const describe = (element, isBrief = false) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    const attributes = [...element.attributes].filter((each) => each.name !== "value" || !isTyped(element));
    return {
      tag: element.tagName.toUpperCase(), role: roleOf(element), name: nameOf(element),
      attributes: Object.fromEntries(attributes.map((each) => [each.name, short(each.value)])),
      link: typeof element.href === "string" ? element.href : "", form: formOf(element),
      holder: isBrief ? ["generic", ""] : holderOf(element),
      is_in_search: Boolean(element.closest("search, [role=search]")),
      box: [x, y, width, height], scroll: [scrollX, scrollY], page_width: innerWidth,
      url: location.href, title: short(own(Document, "title", document)),
      passwords: [...(element.form instanceof HTMLFormElement ? own(HTMLFormElement, "elements", element.form) : [])]
        .filter((each) => each.type === "password").map((each) => [each.value, each.name]),
    };
  };

  let press = null, edited = null, notice = null, waiting = null;
  const unchanged = new WeakSet(); // Edited, with their `change` still to come.
  const controlIn = (event) => {
    const path = event.composedPath().filter((each) => each instanceof Element);
    return path.find((each) => Element.prototype.matches.call(each, CONTROLS)) ?? path[0];
  };
  // A press may set off other events, as a label's does. They are parts of the same action.
  const isPartOfPress = (event) => press && (press.eventPhase || event.isTrusted);
  const report = (action, element, value = "", repeats = false) => {
    notice?.remove();
    edited = action === "fill" && !repeats ? element : null;
    try {
      tell({ action, value: String(value).slice(0, LONGEST_VALUE), repeats, control: describe(element) });
    } catch {
      tell({}); // The action before this one is over all the same.
    }
  };
  const reportPress = (event, action, element, value) => {
    if (isPartOfPress(event)) return;
    press = event;
    setTimeout(() => press === event && (press = null));
    report(action, element, value);
  };
  const editOf = (element) => {
    if (element.tagName === "SELECT") return ["select_option", element.selectedOptions[0]?.label];
    if (element.type === "file") return ["upload_file", element.files[0]?.name];
    if (/^(checkbox|radio)$/.test(element.type)) return [element.checked ? "check" : "uncheck"];
    return ["fill", element.value ?? element.innerText];
  };
  const reportEdit = (event) => {
    const element = controlIn(event);
    if (isPartOfPress(event) || !element) return;
    // An agent that types may send a `change` of its own, and Chromium's still comes as the field is left.
    const isLeft = event.isTrusted && isTyped(element);
    const repeats = event.type === "change" ? unchanged.delete(element) || isLeft : !unchanged.add(element);
    const [action, value] = editOf(element);
    report(action, element, value, repeats);
  };
  const begin = () => {
    press = null;
    tell({});
  };
  const keepRules = dropRules();
  const listeners = {
    pointerdown: begin,
    click: (event) => reportPress(event, "click", controlIn(event)),
    auxclick: (event) => event.button === 1 && reportPress(event, "click", controlIn(event)),
    submit: (event) => event.submitter && !press && reportPress(event, "click", event.submitter),
    keydown(event) {
      const element = controlIn(event);
      if (event.isTrusted) begin();
      const isText = isTyped(element) && (event.key !== "Enter" || (element.tagName !== "INPUT" && !event.ctrlKey && !event.metaKey));
      if (/^(Enter|Delete)$/.test(event.key) && !isText) reportPress(event, "press", element, event.key);
    },
    input: reportEdit,
    change: reportEdit,
  };
  for (const [type, listener] of Object.entries(listeners)) addEventListener(type, listener, true);

  const addBar = (text, inset, colour) => {
    const bar = Object.assign(document.createElement("div"), { role: "alert", textContent: text });
    bar.style.cssText = `all: initial; position: fixed; inset: ${inset}; z-index: 2147483647; padding: 10px 16px; ` +
      `font: 15px system-ui; color: #fff; background: ${colour}; pointer-events: none`;
    return (document.querySelector("dialog:modal") ?? document.body ?? document.documentElement).appendChild(bar);
  };

  globalThis[Symbol.for(name)] = {
    controlAt(x, y) {
      const element = document.elementFromPoint(x, y)?.closest(CONTROLS);
      return element ? describe(element, true) : null;
    },
    linksTo(url) {
      const end = CSS.escape(url.split(/[/=#]/).findLast(Boolean) ?? ""); // The selector spares a look at most links.
      const links = find(end.includes("%") ? "a[href]" : `a[href*="${end}"]`);
      return [...links].filter((each) => each.href === url).slice(0, 3).map((each) => describe(each, true));
    },
    isStillTyping: () => edited !== null && edited.matches(":focus"),
    show(text) {
      notice?.remove();
      notice = addBar(text, "0 0 auto", "#9b1c1c");
    },
    showWaiting(text) {
      waiting?.remove();
      waiting = text ? addBar(text, "auto 0 0", "#1e3a5f") : null;
    },
    leave() {
      keepRules();
      notice?.remove();
      for (const [type, listener] of Object.entries(listeners)) removeEventListener(type, listener, true);
    },
  };
}

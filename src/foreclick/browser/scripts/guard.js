// Watches one field while text is entered. Keys and text that would land anywhere else are stopped.
(field, surface, text, kind) => {
  const REACTION = 500; // How late a page's timer may still answer the focus, or a full box.
  const KEY_REACTION = 50;
  const LONGEST_BOX = 8, LONGEST_OPEN_BOX = 4; // With a `maxlength`, and without.
  const BOXES = "input:not([type]), input:is([type=text], [type=tel], [type=number], [type=password]), [contenteditable][role=spinbutton]";
  const EVENTS = ["keydown", "keypress", "beforeinput", "keyup"];
  const watcher = matchMedia("(scripting: none)").matches ? null : window[Symbol.for("foreclick")];
  const isEditor = kind === "rich" || kind === "drawn";

  const valueOf = (element) => element.value ?? element.editContext?.text ?? element.innerText;
  const select = (element) => (element.select ? element.select() : getSelection().selectAllChildren(element));
  const activeIn = (root) => (root.activeElement?.shadowRoot && activeIn(root.activeElement.shadowRoot)) || root.activeElement;
  const hostOf = (element) => (element.isContentEditable && element.parentElement?.isContentEditable ? hostOf(element.parentElement) : element);

  // Split fields: a code, a date or a card number in boxes that pass the focus on.

  const boxes = [field];
  const isShort = (box) => box.maxLength > 0 && box.maxLength <= LONGEST_BOX;
  const continues = (box, next) =>
    box.matches(BOXES) && next?.matches(BOXES) && !next.readOnly &&
    (box.maxLength > 0 || next.maxLength > 0 ? isShort(box) && isShort(next) : valueOf(box).length <= LONGEST_OPEN_BOX);
  const boxesAfter = (box) => {
    const all = [...box.getRootNode().querySelectorAll(BOXES)].filter((each) => each.checkVisibility());
    const row = all.slice(all.includes(box) ? all.indexOf(box) : all.length);
    const end = row.findIndex((each, place) => !continues(each, row[place + 1]));
    return row.slice(1, end + 1);
  };
  const isSplit = () => isShort(field) && text.length > field.maxLength && boxesAfter(field).length > 0;

  const hasFocus = (element) => [element, hostOf(element)].includes(element.getRootNode().activeElement);
  let typedInBox = 0;
  const followFocus = () => {
    const active = activeIn(document);
    if (hasFocus(boxes.at(-1))) return true;
    if (!typedInBox || boxes.includes(active) || !continues(boxes.at(-1), active)) return false;
    boxes.push(active);
    typedInBox = 0;
    select(active);
    return true;
  };

  // A stroke is a key that goes down and up, perhaps with text in between.

  let stroke = null;
  const stop = (event) => (event.preventDefault(), event.stopImmediatePropagation());
  const hear = (event) => {
    if (!event.isTrusted) return;
    if (event.type === "keyup") return endStroke();
    if (!followFocus()) return stop(event);
    if (event.type === "keydown" && stroke.isTrial) select(field);
    if (event.type !== "beforeinput") return void stroke.keys.push(event);
    // The first key only finds out whether the page takes keys itself. If it does not, the whole text follows.
    const isKeysOwn = stroke.keys.at(-1)?.type === "keypress" && !stroke.inputs++;
    if (stroke.isTrial && text && (isKeysOwn || wasTaken())) stop(event);
  };
  const wasTaken = () => kind === "line" && stroke.keys.some((event) => event.defaultPrevented);
  const beginStroke = (options) => {
    stroke = { keys: [], inputs: 0, ...Promise.withResolvers(), ...options };
    for (const name of EVENTS) addEventListener(name, hear, true);
  };
  const stopHearing = () => EVENTS.forEach((name) => removeEventListener(name, hear, true));
  const endStroke = () => {
    stopHearing();
    typedInBox += 1;
    stroke.resolve({ ...read(), keyTaken: wasTaken() });
  };

  const read = () => ({
    parts: [...boxes, ...(valueOf(field) === text ? [] : boxesAfter(boxes.at(-1)))].map(valueOf),
    visited: boxes.length,
    drawn: surface?.innerText ?? "",
    painted: Boolean(surface && !surface.innerText && surface.querySelector("canvas")),
    limit: field.maxLength ?? -1,
    moved: !hasFocus(field),
    gone: !field.isConnected,
    waiting: watcher?.hasTimers(Infinity),
  });
  const problem = () => {
    if (field.readOnly) return { problem: "is read-only" }; // Only now, since some are so until they have the focus.
    if (hasFocus(field)) return null;
    const active = activeIn(document);
    const where = active && active !== document.body ? `It went to <${active.localName}>: fill that if it is meant` : "Click it first";
    return { problem: `did not keep the focus, so nothing was typed. ${where}` };
  };
  const whenReady = () => {
    if (problem()) return problem();
    if (isEditor) return {};
    select(field);
    if (watcher?.isInert()) {
      document.execCommand(text ? "insertText" : "delete", false, text);
      return { done: true, isAll: watcher.isFinal() && field.value === text };
    }
    beginStroke({ isTrial: true });
    return { split: field.isContentEditable || isSplit() };
  };

  return {
    focus() {
      const before = { parts: [valueOf(field)], drawn: surface?.innerText ?? "" };
      hostOf(field).focus();
      const isPart = hostOf(field) !== field;
      return { before, isPart, scripted: Boolean(watcher), ...(watcher?.hasTimers(REACTION) ? { busy: true } : whenReady()) };
    },
    async ready() {
      await watcher.runTimers(REACTION);
      return whenReady();
    },
    ended: () => stroke.promise,
    endStroke,
    async read() {
      await watcher?.runTimers(REACTION);
      return read();
    },

    // Begin again in the first box, for keys one by one.
    async restart() {
      stopHearing();
      if (!hasFocus(field)) field.focus();
      await watcher?.runTimers(REACTION);
      [boxes.length, typedInBox] = [1, 0];
      if (!isEditor && hasFocus(field)) select(field);
      return problem() ?? read();
    },
    // What to do with the next key: "press", "skip" or "stop".
    async next(isSeparator) {
      stopHearing();
      const box = boxes.at(-1);
      await watcher?.runTimers(isShort(box) && valueOf(box).length >= box.maxLength ? REACTION : KEY_REACTION);
      if (!followFocus()) return isSeparator ? "skip" : "stop";
      if (isSeparator && !typedInBox && (boxes.length > 1 || isSplit())) return "skip";
      beginStroke({});
      return "press";
    },

    // Editors indent and close brackets after typed text, and leave pasted text alone. {pasted} or {problem}.
    async paste() {
      await watcher?.runTimers(2 * KEY_REACTION);
      if (problem()) return problem();
      if (kind === "rich" && (hostOf(field) !== field || getSelection().isCollapsed)) {
        select(field);
        await watcher?.runTimers(2 * KEY_REACTION);
      }
      if (text && (kind === "drawn" || /\n|^\W{1,2}$/.test(text))) {
        const clipboardData = new DataTransfer(), shown = () => valueOf(field) + surface?.innerText, before = shown();
        clipboardData.setData("text/plain", text);
        const event = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true, composed: true });
        field.dispatchEvent(event);
        await watcher?.runTimers(REACTION);
        // Text that replaces the same text changes only the selection.
        const isTaken = event.defaultPrevented && (kind === "drawn" || getSelection().isCollapsed);
        if (isTaken || shown() !== before) return { pasted: true };
      }
      field.editContext?.updateSelection(0, field.editContext.text.length);
      beginStroke({});
      return {};
    },
  };
}

// Where a pointer can reach an element, in its frame's viewport: {x, y, scrolled, under}, or {problem}.
// `purpose` is "reach", "hover", "wheel", "click", "grab" or "drop". `name` is the element's in the tree, and
// `listeners` are the parts of it that take clicks or drops of their own, as shares of its box.
(element, { purpose, name, listeners, forceScroll, mayScroll = true, keepsMenuOpen }, { spotsOf, describe }) => {
  const CONTROLS = `a[href], button, input, select, textarea, summary, label, iframe, [controls], [contenteditable=""],
    [contenteditable=true], [role=button], [role=link], [role=checkbox], [role=radio], [role=switch], [role=tab],
    [role^=menuitem], [role=option], [role=treeitem], [role=combobox], [role=textbox], [role=slider]`;
  const FIELDS = "[role$=box], [role$=radio], [role=switch], [role=option], [role=slider], [role=spinbutton]";
  const DIALOGS = "dialog, [role$=dialog], [aria-modal=true]";
  const MOST_PLACES = 300;
  const presses = purpose === "click" || purpose === "grab";

  if (!element.isConnected) return { problem: "is no longer on the page" };
  const control = (element.localName === "label" && element.control) || element;
  const isDisabled = control.matches(presses ? ":disabled, [aria-disabled=true]" : ":disabled");
  if (isDisabled && (presses || purpose === "reach")) return { problem: "is disabled" };
  const watcher = window[Symbol.for("foreclick")];
  watcher?.watch(element.getRootNode());
  if (element.matches("select option")) element = element.closest("select");
  // A styled checkbox is often out of sight, and its label is what people click.
  const faces = [element, ...(element.labels ?? [])];

  // What is at a spot

  const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
  const lineage = (node) => (node ? [node, ...lineage(parentOf(node))] : []);
  const boxOf = (node) => node.getBoundingClientRect();
  const placeOf = (node) => JSON.stringify(boxOf(node));
  const holds = (box, { x, y }) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
  const topmost = (spot, root = element.getRootNode()) => {
    const hit = root.elementFromPoint(spot.x, spot.y);
    return (hit?.shadowRoot && hit.shadowRoot !== root && topmost(spot, hit.shadowRoot)) || hit;
  };
  // A hit on slotted text is given as the text's parent, which lies outside the element.
  const slotted = [...element.querySelectorAll("slot")].flatMap((slot) => slot.assignedNodes({ flatten: true }));
  // The element's parts under the spot, from the innermost. Null if the spot is not on it.
  const partsAt = (spot) => {
    const path = lineage(topmost(spot)), end = path.findIndex((node) => faces.includes(node));
    if (end >= 0) return path.slice(0, end);
    return slotted.some((node) => node.nodeType === node.TEXT_NODE && node.parentNode === path[0]) ? [] : null;
  };

  const letters = (text) => (text ?? "").replace(/\s/g, "").toLowerCase();
  const nameOf = (node) => letters(node.ariaLabel || node.innerText || node.getAttribute("value") || node.getAttribute("title"));
  // A menu item's link and a combobox's field do what the element does.
  const standsFor = (part) =>
    part === control || (name && nameOf(part) === letters(name)) || (element.matches(FIELDS) && part.matches("input, label"));
  const listens = (spot) => {
    const box = boxOf(element), share = { x: (spot.x - box.x) / box.width, y: (spot.y - box.y) / box.height };
    return listeners.some((part) => holds(part, share));
  };
  const scrolls = (node) => node.scrollHeight > node.clientHeight && /auto|scroll/.test(getComputedStyle(node).overflowY);
  // The part that would take for itself what is meant for the element.
  const rivalAt = (spot, parts) => {
    if (purpose === "wheel") return scrolls(element) && parts.find(scrolls);
    if (!presses) return purpose === "drop" && listens(spot) && parts[0];
    const rival = parts.find((part) => part.matches(CONTROLS)) ?? (listens(spot) && parts[0]);
    return rival && !standsFor(rival) && rival;
  };
  const isClear = (spot) => {
    const parts = partsAt(spot);
    return Boolean(parts) && !rivalAt(spot, parts);
  };
  const search = (shapes, accepts, thoroughly = true) => {
    for (const shape of shapes) for (const spot of spotsOf(shape, thoroughly)) if (accepts(spot)) return spot;
  };

  // What is in the way

  const layersOf = (cover, positions) =>
    lineage(cover).filter(
      (node) => !lineage(element).includes(node) && (node.matches(DIALOGS) || positions.test(getComputedStyle(node).position)),
    );
  // A decoration belongs to the control: a close relative of about its size, which is no other button or link.
  const decorates = (cover) => {
    const [own, other] = [element, cover].map(boxOf);
    const near = lineage(element).slice(1, 3).some((holder) => lineage(cover).slice(0, 4).includes(holder));
    const fits = other.height <= 2 * own.height + 40 && other.width <= 2 * own.width + 200;
    const button = element.matches(CONTROLS) && cover.closest("a[href], button, [role=button]");
    const competes = button && !button.contains(element) && nameOf(button) && !standsFor(button);
    return near && fits && !competes && !layersOf(cover, /fixed|sticky/).length;
  };
  const refusal = (cover) => {
    const layer = layersOf(cover, /fixed|sticky/).at(-1) ?? cover;
    const dialog = [...document.querySelectorAll(DIALOGS)].findLast((each) => each.checkVisibility() && !each.contains(element));
    if (lineage(element).includes(cover) && !dialog) return { covered: true, problem: "does not take the pointer now" };
    // A backdrop has no words of its own.
    const isBackdrop = dialog && (!layer.innerText?.trim() || layer.contains(element));
    const problem = `is covered by ${describe(isBackdrop ? dialog : layer)}. Close or move that first`;
    // A tooltip or a menu may be there only because of where the pointer rests.
    const fleeting = layersOf(cover, /absolute|fixed/).length > 0 && boxOf(layer).height < innerHeight;
    return { covered: true, fleeting, problem };
  };

  // Scrolling

  const shown = faces.findLast((face) => !spotsOf(face, false, true).next().done);
  const canScroll = (node) => node === document.scrollingElement || /auto|scroll/.test(getComputedStyle(node).overflow);
  // Moves it about in the panes that hold it, from the outermost, because banners and frozen columns stay put.
  const scrollClear = ([pane, ...inner], tried = new Set()) => {
    if (!pane) return !tried.has(placeOf(shown)) && tried.add(placeOf(shown)) && search(faces, isClear, false);
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = pane;
    const shares = (content, port) => (content > port ? [0, 0.3, -0.3, 0.15, -0.15, 0.42, -0.42, 0.48, -0.48] : [0]);
    const shift = (across, down) =>
      pane.scrollTo({ left: scrollLeft - across * clientWidth, top: scrollTop + down * clientHeight, behavior: "instant" });
    for (const across of shares(pane.scrollWidth, clientWidth)) {
      for (const down of tried.size < MOST_PLACES ? shares(pane.scrollHeight, clientHeight) : []) {
        shift(across, down);
        const spot = scrollClear(inner, tried);
        if (spot) return spot;
      }
    }
    shift(0, 0);
  };
  const scrollTo = (block, inline) => {
    const image = shown.localName === "area" && document.querySelector(`img[usemap="#${CSS.escape(shown.closest("map").name)}"]`);
    (image || shown).scrollIntoView({ block, inline, behavior: "instant" });
  };

  // Seeing the press through

  const guard = (aim, accepts) => {
    const { localName, textContent } = element, aimedAt = placeOf(element);
    // A page may draw the same thing anew as the pointer arrives.
    const isTwin = (node) => node.localName === localName && node.textContent === textContent && placeOf(node) === aimedAt;
    const wouldMiss = (spot) => !(element.isConnected ? accepts(spot) : lineage(topmost(spot, document)).some(isTwin));
    // The press itself can push it away, as when a field that loses the focus shows a message.
    const hasLeft = (spot) => purpose === "click" && boxOf(element).width > 0 && placeOf(element) !== aimedAt && !partsAt(spot) && !holds(boxOf(element), spot);
    watcher?.press.expect(wouldMiss, hasLeft);
    // These keep a press to themselves, so this document will not hear of it.
    if (watcher && topmost(aim).matches("iframe, frame, embed, object, [controls]")) watcher.press.heard = "click";
  };

  if (!shown) return { problem: "is not visible" };
  const before = placeOf(shown), scrolled = () => Boolean(forceScroll) || placeOf(shown) !== before;
  const aimed = (spot, accepts, more) => (presses && guard(spot, accepts), { ...spot, scrolled: scrolled() && !watcher?.isInert(), ...more });

  const isHandle = (node) => /grab|move/.test(getComputedStyle(node).cursor) || node.ariaRoleDescription;
  const needsHandle = purpose === "grab" && !isHandle(element) && !element.draggable;
  const handles = needsHandle ? [...element.querySelectorAll("*")].filter(isHandle) : [];
  // Several handles belong to several things inside it.
  const handle = handles.every((each) => handles[0].contains(each)) && handles[0];
  const isOnHandle = (spot) => partsAt(spot)?.includes(handle);

  let spot = !forceScroll && search(faces, isClear);
  if (!spot && !mayScroll) return { problem: "is out of reach" };
  const clipped = spot ? [] : lineage(shown).filter((node) => !canScroll(node)).map((node) => [node, node.scrollLeft, node.scrollTop]);
  if (!spot) {
    // A menu that is open under the pointer would close if it were scrolled far.
    scrollTo(keepsMenuOpen && parentOf(shown)?.closest(":hover:not(body, html)") ? "nearest" : "center", "nearest");
    spot = search(faces, isClear);
  }
  const held = handle && search([handle], isOnHandle);
  if (held) return aimed(held, isOnHandle);
  if (spot) return aimed(spot, isClear);

  const taken = search(faces, partsAt);
  if (taken) {
    // A wrapper with no name of its own is there for the one control that fills it.
    const rival = rivalAt(taken, partsAt(taken));
    const isAlone = !search(faces, (other) => partsAt(other) && rivalAt(other, partsAt(other)) !== rival);
    if (purpose !== "click" || (isAlone && !(name && nameOf(rival)))) return aimed(taken, partsAt);
    return { problem: `has no free spot: a click would land on ${describe(rival)} inside it. Click that by its own id if you mean it` };
  }

  const centre = () => spotsOf(shown, false).next().value;
  let cover = centre() && topmost(centre());
  if (cover && decorates(cover)) return aimed(centre(), (at) => partsAt(at) || decorates(topmost(at)), { under: describe(cover) });
  // What is being dragged, or a shield that is put up for the drag, may lie over a target.
  if (cover && purpose === "drop") return aimed(centre());
  const isEverywhere = cover && layersOf(cover, /fixed/).includes(cover) && boxOf(cover).height >= innerHeight && boxOf(cover).width >= innerWidth;
  if (!isEverywhere) {
    scrollTo("center", "center");
    if ((spot = scrollClear(lineage(shown).slice(1).filter(canScroll).reverse()))) return aimed(spot, isClear);
    cover = centre() && topmost(centre());
  }
  const failure = cover ? refusal(cover) : { problem: "is outside the part of the page that can be reached" };
  // Nobody could scroll these back, and a fork that finds the way clear would not scroll them.
  for (const [pane, left, top] of clipped) if (pane.scrollLeft !== left || pane.scrollTop !== top) pane.scrollTo({ left, top, behavior: "instant" });
  return { ...failure, scrolled: scrolled() };
}

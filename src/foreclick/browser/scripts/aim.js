// Where a pointer can reach this element, in its frame's viewport: {x, y, scrolled, under}, or {problem}.
function (forceScroll) {
  if (!this.isConnected) return { problem: "is no longer on the page" };
  if (this.matches(":disabled")) return { problem: "is disabled" };
  const watcher = window[Symbol.for("foreclick")];
  watcher?.watch(this.getRootNode());

  const parentOf = (node) => node.assignedSlot ?? node.parentNode ?? node.host;
  const lineage = (node) => (node ? [node, ...lineage(parentOf(node))] : []);
  const describe = (node) => `<${node.localName}> ${node.textContent.trim().slice(0, 40)}`.trim();
  // A styled checkbox is often out of sight, and its label is what people click.
  const faces = [this, ...(this.labels ?? [])];

  const boxesOf = (element) => {
    const contents = document.createRange(); // Pages may have their own Range, Text and Element.
    contents.selectNodeContents(element);
    const sized = (source) => [...source.getClientRects()].filter((box) => box.width > 0 && box.height > 0);
    return sized(element).length ? sized(element) : sized(contents);
  };
  const spots = (element) =>
    boxesOf(element).slice(0, 8).flatMap((box) => {
      const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
      const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
      if (left >= right || top >= bottom) return [];
      const shares = [0.5, 0.2, 0.8];
      return shares.flatMap((down) => shares.map((across) => ({ x: left + across * (right - left), y: top + down * (bottom - top) })));
    });
  const topmost = ({ x, y }) => this.getRootNode().elementFromPoint(x, y);
  // What is slotted into it lies outside it in the DOM, and a hit on slotted text is given as the text's parent.
  const slotted = [...this.querySelectorAll("slot")].flatMap((slot) => slot.assignedNodes({ flatten: true }));
  const reaches = (spot) => {
    const hit = topmost(spot);
    if (slotted.some((node) => node.nodeType === node.TEXT_NODE && node.parentNode === hit)) return true;
    return lineage(hit).some((node) => faces.includes(node) || slotted.includes(node));
  };

  // A decoration belongs to the control: a close relative of about its size. Anything else is in the way.
  const decorates = (cover) => {
    const [own, other] = [this, cover].map((element) => element.getBoundingClientRect());
    const near = lineage(this).slice(1, 3).some((holder) => lineage(cover).slice(0, 4).includes(holder));
    const floats = lineage(cover).some(
      (node) => node.nodeType === node.ELEMENT_NODE && !node.contains(this) &&
        (node.matches("dialog, [role$=dialog], [aria-modal=true]") || getComputedStyle(node).position === "fixed"),
    );
    const fits = other.height <= 2 * own.height + 40 && other.width <= 2 * own.width + 200;
    return near && fits && !floats;
  };

  const search = () => {
    for (const face of faces) {
      const clear = spots(face).find(reaches);
      if (clear) return clear;
    }
  };
  const aimed = (spot, scrolled) => {
    const place = () => JSON.stringify(this.getBoundingClientRect()), then = place();
    if (watcher) watcher.press.wouldMiss = (pressed) => this.isConnected && place() !== then && !reaches(pressed);
    return { ...spot, scrolled };
  };
  const visible = !forceScroll && search();
  if (visible) return aimed(visible, false);

  const shown = faces.findLast((face) => boxesOf(face).length);
  if (!shown) return { problem: "is not visible" };
  const before = JSON.stringify(boxesOf(shown)[0]);
  shown.scrollIntoView({ block: "center", inline: "nearest", behavior: "instant" });
  const scrolled = Boolean(forceScroll) || JSON.stringify(boxesOf(shown)[0]) !== before;
  const clear = search();
  if (clear) return aimed(clear, scrolled);

  const [centre] = spots(this);
  const cover = centre && topmost(centre);
  if (!cover) return { problem: "is outside the part of the page that can be reached" };
  if (decorates(cover)) return { ...centre, scrolled, under: describe(cover) };
  return { covered: true, problem: `is covered by ${describe(cover)}. Close or move that first` };
}

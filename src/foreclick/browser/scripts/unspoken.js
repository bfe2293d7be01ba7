// The elements that are hidden from screen readers, and that a person can plainly see and use.
(roots, cover) => {
  const HIDDEN = "[aria-hidden=true]:not(html, body)", DIALOG = "dialog, [role$=dialog], [aria-modal=true]";
  const CONTROL = `a[href], button, input, select, textarea, summary, [onclick], [contenteditable], [role=button],
    [role=link], [role^=menuitem], [role=option], [role=tab], [role=checkbox], [role=radio], [role=switch]`;
  const MESSAGE = `${DIALOG}, [role=alert], [role=status], [role=tabpanel]`;
  const SMALLEST = 4, MOST_TRIED = 30;
  const all = (selector) => roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  const isDrawn = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });

  // Whether scrolling alone would bring it into sight.
  const isWithinReach = (element) => {
    let { left, right, top, bottom } = element.getBoundingClientRect();
    for (let node = element; node && !node.contains(document.body); node = node.parentElement) {
      const style = getComputedStyle(node), box = node.getBoundingClientRect();
      if (/auto|scroll/.test(style.overflowY) && node !== element) ({ top, bottom } = box);
      if (style.overflowX !== "visible") [left, right] = [Math.max(left, box.left), Math.min(right, box.right)];
      if (style.overflowY !== "visible") [top, bottom] = [Math.max(top, box.top), Math.min(bottom, box.bottom)];
      if (style.clip !== "auto" || (style.position === "fixed" && (top >= innerHeight || bottom <= 0))) return false;
    }
    const isOnThePage = right + scrollX > 0 && left + scrollX < innerWidth && bottom + scrollY > 0;
    return isOnThePage && right - left >= SMALLEST && bottom - top >= SMALLEST;
  };
  const isUsable = (element, holder) => {
    if (!isDrawn(element) || element.closest("[inert]") || getComputedStyle(element).pointerEvents === "none") return false;
    const { x, y, width, height } = element.getBoundingClientRect();
    const top = element.getRootNode().elementFromPoint(x + width / 2, y + height / 2);
    // A fixed or sticky bar only passes over it.
    const floats = (node) =>
      node && !node.contains(holder) && (/fixed|sticky/.test(getComputedStyle(node).position) || floats(node.parentElement));
    return isWithinReach(element) && (!top || holder.contains(top) || floats(top));
  };

  let spokenLinks;
  const isTwin = ({ href }) => {
    spokenLinks ??= new Set(all("a[href]").filter((link) => !link.closest(HIDDEN)).map((link) => link.href));
    return typeof href === "string" && !/#$|^javascript:/.test(href) && spokenLinks.has(href);
  };
  const hasHand = (element) => element && getComputedStyle(element).cursor === "pointer";
  const evidenceIn = (holder) => {
    const inside = [holder, ...holder.querySelectorAll("*")];
    const matters = (each) =>
      each.matches(CONTROL) || ((each.matches(MESSAGE) || (hasHand(each) && !hasHand(each.parentElement))) && each.textContent.trim());
    return inside.filter((each) => matters(each) && !isTwin(each) && isDrawn(each)).slice(0, MOST_TRIED);
  };

  const hasContent = (each) => each.textContent.trim() || each.matches(CONTROL) || each.querySelector(CONTROL);
  const candidates = all(HIDDEN).filter((each) => !each.parentElement?.closest("a[href], button") && hasContent(each));
  if (!candidates.length) return [];
  // While something is in front, the rest is hidden on purpose.
  const front = cover ?? all(DIALOG).findLast((each) => isUsable(each, each));
  const found = candidates.filter(
    (each) => (!front || (front !== each && front.contains(each))) && evidenceIn(each).some((one) => isUsable(one, each)),
  );
  return front?.closest(HIDDEN) ? [front, ...found] : found;
}

// What a layer over the whole page shows: the layer itself, or a panel that stands on it. Null if there is none.
() => {
  const PANEL_SPOTS = [[0.5, 0.5], [0.5, 0.25], [0.9, 0.5], [0.1, 0.5], [0.5, 0.9], [0.5, 0.12]];
  const NO_PANELS = "header, nav, button, a, [role=status], [role=alert], [role=tooltip], [aria-live]";
  const MOST_TEXTS = 500, WIDEST_PANEL = 0.9;
  const stackAt = (across, down) => document.elementsFromPoint(across * innerWidth, down * innerHeight);
  const says = (element) => element.innerText?.trim() || element.querySelector("iframe, button, input");
  const opacityOf = ({ backgroundColor, opacity }) => opacity * (/(?:rgba\(.*,|\/) ([\d.]+)\)$/.exec(backgroundColor)?.[1] ?? 1);

  const floats = (element) => {
    const style = getComputedStyle(element);
    return style.position === "fixed" || (style.position === "absolute" && opacityOf(style) % 1 > 0);
  };
  const spansTheView = (element) => stackAt(0.03, 0.2).includes(element) && stackAt(0.97, 0.97).includes(element);
  const backdrop = stackAt(0.5, 0.5).find((each) => !each.contains(document.body) && floats(each) && spansTheView(each));
  if (!backdrop) return null;

  // A small panel may lie between the usual spots. A bar or a message above the backdrop is no panel.
  const spotsOfSiblings = () =>
    [...backdrop.parentElement.children].reverse().flatMap((sibling) => [sibling, ...sibling.children]).flatMap((each) => {
      if (!["fixed", "absolute"].includes(getComputedStyle(each).position) || each.closest(NO_PANELS)) return [];
      const { x, y, width, height } = each.getBoundingClientRect();
      const spot = [(x + width / 2) / innerWidth, (y + height / 2) / innerHeight];
      return width < WIDEST_PANEL * innerWidth && each.contains(stackAt(...spot)[0] ?? null) ? [spot] : [];
    });
  const panelAbove = () => {
    const style = getComputedStyle(backdrop);
    if (!opacityOf(style) && style.backdropFilter === "none") return null; // It only catches clicks beside a menu.
    for (const spot of [...PANEL_SPOTS, ...spotsOfSiblings()]) {
      let [panel] = stackAt(...spot);
      if (!panel || panel.contains(backdrop) || backdrop.contains(panel)) continue;
      while (!panel.parentElement.contains(backdrop)) panel = panel.parentElement;
      if (says(panel)) return panel;
    }
  };
  const panel = says(backdrop) ? backdrop : panelAbove();
  const isWholeApp = opacityOf(getComputedStyle(backdrop)) === 1 && backdrop.querySelector("main, nav, [role=main]");
  if (!panel || isWholeApp) return null;

  // An app's shell or a background also fills the view, but has none of the page's words beneath it.
  const isCovered = (text) => {
    const range = document.createRange();
    range.selectNode(text);
    const { x, y, width, height } = range.getBoundingClientRect();
    const top = width > 1 && height > 1 && document.elementFromPoint(x + width / 2, y + height / 2);
    const isDrawn = text.parentElement.checkVisibility({ opacityProperty: true, visibilityProperty: true });
    return top && isDrawn && (backdrop.contains(top) || panel.contains(top));
  };
  const stack = [...document.body.childNodes];
  for (let tried = 0; tried < MOST_TEXTS && stack.length; ) {
    const node = stack.pop();
    if (node.nodeType === node.TEXT_NODE && node.data.trim()) {
      if (isCovered(node)) return panel;
      tried += 1;
    } else if (node.nodeType === node.ELEMENT_NODE && node !== backdrop && node !== panel) {
      const { top, bottom, width, height } = node.getBoundingClientRect();
      const isForReaders = width === 1 && height === 1;
      if (!isForReaders && bottom >= 0 && top < innerHeight) for (const child of node.childNodes) stack.push(child);
    }
  }
  return null;
}

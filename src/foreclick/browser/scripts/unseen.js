// What no DOM snapshot has, as [place, kind, state]: each canvas's pixels, and how far each pane is scrolled.
(placeOf) => {
  const pixels = (canvas) => {
    try {
      const data = canvas.toDataURL();
      let hash = 0;
      for (let index = 0; index < data.length; index++) hash = Math.imul(hash ^ (hash >>> 15) ^ data.charCodeAt(index), 0x85ebca6b);
      return `${data.length}x${hash >>> 0}`;
    } catch {
      return ""; // It shows another origin's picture, so nobody may read it.
    }
  };
  const found = [];
  const search = (root) => {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) search(element.shadowRoot);
      if (element instanceof HTMLCanvasElement && element.checkVisibility()) found.push([placeOf(element), "canvas", pixels(element)]);
      if (element === document.scrollingElement || element.matches("input, textarea")) continue;
      const offsets = [element.scrollLeft, element.scrollTop].map(Math.round);
      if (offsets.some(Boolean)) found.push([placeOf(element), "pane scrolled to", offsets.join(", ")]);
    }
  };
  search(document);
  return found;
}

// The points in the viewport that may lie on an element, the likeliest first. Only a hit test can tell which do.
// With `anywhere`, those out of sight count too.
function* (element, thoroughly, anywhere) {
  const GRID = 24, SAMPLES = 128;
  const inSight = ({ x, y }) => anywhere || (x >= 0 && y >= 0 && x < innerWidth && y < innerHeight);
  const sized = (source) => [...source.getClientRects()].filter((box) => box.width > 0 && box.height > 0);
  const around = (node) => {
    const range = document.createRange(); // Pages may have their own Range, Text and Element.
    range.selectNodeContents(node);
    return sized(range);
  };
  // 1/2, 1/4, 3/4, 1/8 and so on.
  const halves = function* (count) {
    for (let parts = 2; parts <= count; parts *= 2) for (let part = 1; part < parts; part += 2) yield part / parts;
  };
  const grid = function* (box, sharesOf) {
    const [left, right] = anywhere ? [box.left, box.right] : [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
    const [top, bottom] = anywhere ? [box.top, box.bottom] : [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
    if (left >= right || top >= bottom) return;
    for (const down of sharesOf(bottom - top)) {
      for (const across of sharesOf(right - left)) yield { x: left + across * (right - left), y: top + down * (bottom - top) };
    }
  };
  const coarse = () => [0.5, 0.2, 0.8];
  // It takes in the rim, which may be all that is left free.
  const fine = (length) => [...halves(Math.min(GRID, length / 2)), ...(length > 4 ? [2 / length, 1 - 2 / length] : [0.5])];

  // An area of an image map has no box of its own.
  const areaBoxes = () => {
    const image = document.querySelector(`img[usemap="#${CSS.escape(element.closest("map")?.name ?? "")}"]`);
    const [box] = image ? sized(image) : [];
    const numbers = (element.coords.match(/-?[\d.]+/g) ?? []).map(Number), [x, y, radius] = numbers;
    if (!box || !numbers.length) return box ? [box] : [];
    const corners = /^circ/i.test(element.shape) ? [x - radius, y - radius, x + radius, y + radius] : numbers;
    const xs = corners.filter((_, at) => at % 2 === 0).map((each) => box.left + (each * box.width) / image.offsetWidth);
    const ys = corners.filter((_, at) => at % 2 === 1).map((each) => box.top + (each * box.height) / image.offsetHeight);
    return [{ left: Math.min(...xs), right: Math.max(...xs), top: Math.min(...ys), bottom: Math.max(...ys) }];
  };
  // A stroke can be missed by every point of a grid, and a level line has a box of no height.
  const outline = function* (shape) {
    const length = shape.getClientRects().length && shape.getTotalLength?.(), toScreen = shape.getScreenCTM?.();
    for (const share of length && toScreen ? halves(thoroughly ? SAMPLES : 8) : []) {
      const { x, y } = shape.getPointAtLength(share * length).matrixTransform(toScreen);
      yield* [{ x: Math.round(x), y: Math.round(y) }].filter(inSight);
    }
  };

  const own = element.localName === "area" ? areaBoxes() : sized(element);
  const boxes = (own.length ? own : around(element)).slice(0, 8);
  for (const box of boxes) yield* grid(box, () => [0.5]);
  // Its own words are where a person clicks a row or a card.
  const texts = document.createTreeWalker(element, 4);
  for (let count = 0; count < 12 && texts.nextNode(); count += Boolean(texts.currentNode.data.trim())) {
    for (const box of around(texts.currentNode).slice(0, 1)) yield* grid(box, () => [0.5]);
  }
  for (const box of boxes) yield* grid(box, coarse);
  const shapes = [element, ...element.querySelectorAll("path, line, polyline, polygon, circle, ellipse, rect")];
  for (const shape of shapes.slice(0, 8)) yield* outline(shape);
  if (!thoroughly) return;
  for (const child of [...element.querySelectorAll("*")].slice(0, 40)) for (const box of sized(child)) yield* grid(box, () => [0.5]);
  for (const box of boxes) yield* grid(box, fine);
}

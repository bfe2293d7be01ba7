// Where a person would turn the wheel: {x, y, stuck, background}. `pointer` is null if it has not been put anywhere.
// `stuck` says that what scrolls there is at its end, and `background` that nothing scrolls under the pointer.
(across, down, pointer, mustStay) => {
  const SLACK = 100; // A page that scrolls by less only has margins around its panes.
  const page = document.scrollingElement ?? document.documentElement;
  const axes = [
    { delta: across, overflow: "overflowX", offset: "scrollLeft", size: "scrollWidth", port: "clientWidth" },
    { delta: down, overflow: "overflowY", offset: "scrollTop", size: "scrollHeight", port: "clientHeight" },
  ].filter((axis) => axis.delta);

  const overflowOf = (node, axis) => getComputedStyle(node)[axis.overflow];
  // The viewport takes the body's overflow if the root has none of its own.
  const governor = (getComputedStyle(document.documentElement).overflow === "visible" && document.body) || document.documentElement;
  const rangeOf = (node, axis) => {
    const isFree = node === page ? !/hidden|clip/.test(overflowOf(governor, axis)) : node !== governor && /auto|scroll/.test(overflowOf(node, axis));
    return isFree ? node[axis.size] - node[axis.port] : 0;
  };
  const isOpaque = (node) => node.matches("iframe, frame, embed, object");
  const scrolls = (node) => isOpaque(node) || axes.some((axis) => rangeOf(node, axis) > 0);
  const canMove = (node) =>
    isOpaque(node) ||
    axes.some((axis) => {
      const { direction, flexDirection } = getComputedStyle(node), range = rangeOf(node, axis), offset = node[axis.offset];
      // Offsets run from 0 down in a chat that grows upwards, and in writing from right to left.
      const isReversed = offset < 0 || (axis.offset === "scrollTop" ? flexDirection === "column-reverse" : direction === "rtl" || flexDirection === "row-reverse");
      const done = isReversed ? range + offset : offset;
      return range > 0 && (axis.delta > 0 ? range - done : done) >= 1;
    });

  const topmost = (spot, root = document) => {
    const hit = root.elementFromPoint(spot.x, spot.y);
    return (hit?.shadowRoot && hit.shadowRoot !== root && topmost(spot, hit.shadowRoot)) || hit;
  };
  const lineage = (node) => (node && node !== page ? [node, ...lineage(node.assignedSlot ?? node.parentElement ?? node.parentNode?.host)] : []);
  const holds = ({ left, right, top, bottom }, { x, y }) => x >= left && x <= right && y >= top && y <= bottom;
  // A hit on a dialog's backdrop is given as the dialog.
  const panesAt = (spot) => lineage(topmost(spot)).filter((node) => scrolls(node) && holds(node.getBoundingClientRect(), spot));
  const at = (spot, background = false) => {
    const panes = [...panesAt(spot), page], overflows = axes.some((axis) => page[axis.size] > page[axis.port]);
    return { ...spot, background, stuck: (panes.length > 1 || overflows) && !panes.some(canMove) };
  };
  if (pointer && (mustStay || panesAt(pointer).length)) return at(pointer);

  // The pane that shows most of itself, at a point where no pane inside it would take the wheel.
  const shares = [0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9];
  const spots = shares.flatMap((y) => shares.map((x) => ({ x: x * innerWidth, y: y * innerHeight })));
  const byPane = Map.groupBy(spots, (spot) => panesAt(spot)[0] ?? page);
  const [pane, shown] = [...byPane].filter(([each]) => each !== page).sort((one, other) => other[1].length - one[1].length)[0] ?? [];
  const pageRange = Math.max(0, ...axes.map((axis) => rangeOf(page, axis)));
  const isModal = (node) => node.matches(":modal, [aria-modal=true]") || (getComputedStyle(node).position === "fixed" && node.contains(topmost(spots[0])));
  if (pane && (!pageRange || lineage(pane).some(isModal) || (pageRange < SLACK && shown.length > spots.length / 3))) {
    return at(shown[0], Boolean(pointer) && !pageRange);
  }
  const corner = { x: 0, y: 0 };
  return at(pointer ?? (pageRange && !panesAt(corner).length ? corner : (byPane.get(page) ?? spots)[0]));
}

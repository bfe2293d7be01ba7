// A point inside this frame element, as its own document sees it. Null if the frame cannot be reached there.
function (inner) {
  const box = this.getBoundingClientRect(), style = getComputedStyle(this);
  const x = box.left + ((this.clientLeft + parseFloat(style.paddingLeft) + inner.x) * box.width) / this.offsetWidth;
  const y = box.top + ((this.clientTop + parseFloat(style.paddingTop) + inner.y) * box.height) / this.offsetHeight;
  return Number.isFinite(x + y) && this.getRootNode().elementFromPoint(x, y) === this ? { x, y } : null;
}

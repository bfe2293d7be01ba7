// A page can shift between aiming and pressing. Such a press is kept from whatever has taken the element's place.
() => {
  const press = { wouldMiss: null, missed: false };
  const intercept = (event) => {
    if (!event.isTrusted) return;
    if (event.type === "pointerdown" && press.wouldMiss) {
      press.missed = press.wouldMiss({ x: event.clientX, y: event.clientY });
      press.wouldMiss = null;
    }
    if (press.missed) event.preventDefault(), event.stopImmediatePropagation();
  };
  for (const name of ["pointerdown", "pointerup", "click", "auxclick", "dblclick", "contextmenu"]) {
    addEventListener(name, intercept, true);
  }
  return press;
}

// A page can shift between aiming and pressing. Such a press is kept from whatever has taken the element's place.
// `heard` is the last of the press's events that reached this document.
() => {
  const press = { wouldMiss: null, missed: false, heard: "" };
  let hasLeft, pressed, listensIn = document;
  const intercept = (event) => {
    if (!event.isTrusted) return;
    if (event.type === "pointerdown") {
      pressed = press.wouldMiss && event.composedPath()[0];
      press.missed ||= press.wouldMiss?.(event) ?? false;
      press.wouldMiss = null;
    }
    if (event.type !== "pointerup") press.heard = event.type;
    const follows = !press.missed && event.type === "click" && event.detail && pressed?.isConnected && hasLeft(event);
    if (press.missed || follows) event.preventDefault(), event.stopImmediatePropagation();
    const target = pressed;
    if (event.type === "click") pressed = null;
    if (follows) target.dispatchEvent(new event.constructor("click", event));
  };
  const listen = () => {
    for (const name of ["pointerdown", "pointerup", "click", "auxclick", "dblclick", "contextmenu", "dragstart"]) {
      // A new frame's first page can keep the window of its empty one, whose listeners then capture nothing.
      if (listensIn !== document) removeEventListener(name, intercept, true);
      addEventListener(name, intercept, true);
    }
    listensIn = document;
  };
  press.expect = (...tests) => {
    [press.wouldMiss, hasLeft] = tests;
    press.heard = "";
    listen(); // `document.open()` removes every listener.
  };
  listen();
  return press;
}

// Put the scroll position and the focus where route.js found them.
([left, top], focus) => {
  if (focus) {
    const found = focus.reduce((host, [tag, index]) => host?.shadowRoot?.querySelectorAll(tag)[index], { shadowRoot: document });
    if (found === document.body) document.activeElement.blur();
    else found?.focus({ preventScroll: true });
  }
  scrollTo({ left, top, behavior: "instant" });
}

// What a page keeps at this moment that loading its address would not give. `focus` leads through shadow roots.
() => {
  const focus = [];
  for (let root = document; root?.activeElement; root = root.activeElement.shadowRoot) {
    const tag = CSS.escape(root.activeElement.localName);
    focus.push([tag, [...root.querySelectorAll(tag)].indexOf(root.activeElement)]);
  }
  const local = Object.entries(localStorage), session = Object.entries(sessionStorage);
  return { local, session, name: window.name, earlier: null, scroll: [scrollX, scrollY], focus };
}

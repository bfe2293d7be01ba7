// A loaded document that has run no script hears no key, no scrolling and no frame, so none is sent or waited for.
() => {
  const HANDLERS = "//@*[starts-with(name(), 'on') or starts-with(normalize-space(), 'javascript:')]";
  const COMES_WITH_A_FRAME = "[autofocus], [loading=lazy], [style*=content-visibility], link[rel~=stylesheet]";
  let known = null;
  const isAlone = () => window === top && !opener && !document.querySelector("script, iframe, frame, object, embed");
  const isInert = () =>
    document.readyState === "complete" &&
    (known ??= isAlone() && !document.evaluate(HANDLERS, document, null, XPathResult.BOOLEAN_TYPE).booleanValue);
  const reacts = (style) => /:hover|@import|content-visibility/.test(style.textContent);
  return {
    isInert,
    // Whether it is already as it will be after its first frame.
    isFinal: () => isInert() && !document.querySelector(COMES_WITH_A_FRAME) && ![...document.querySelectorAll("style")].some(reacts),
    noteScript: () => void (known = false),
  };
}

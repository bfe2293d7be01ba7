// A loaded document that has run no script hears no key, no scrolling and no frame, so none is sent or waited for.
() => {
  const HANDLERS = "//@*[starts-with(name(), 'on') or starts-with(normalize-space(), 'javascript:')]";
  const COMES_WITH_A_FRAME = "[autofocus], [loading=lazy], [style*=content-visibility], [style*=field-sizing], link[rel~=stylesheet]";
  const REACTIONS = /:(hover|focus|valid|invalid|user-|placeholder-|in-range|out-of-)|@import|@keyframes|content-visibility|field-sizing/i;
  let known = null;
  const isAlone = () => window === top && !opener && !document.querySelector("script, iframe, frame, object, embed");
  const isInert = () =>
    document.readyState === "complete" &&
    (known ??= isAlone() && !document.evaluate(HANDLERS, document, null, XPathResult.BOOLEAN_TYPE).booleanValue);
  const reacts = (style) => REACTIONS.test(style.textContent);
  return {
    isInert,
    // Whether its styles cannot react either, to its first frame or to typing.
    isFinal: () => isInert() && !document.querySelector(COMES_WITH_A_FRAME) && ![...document.querySelectorAll("style")].some(reacts),
    noteScript: () => void (known = false),
  };
}

// Makes the function that tells what neither the accessibility tree nor a snapshot does. It returns a Map from
// elements to words, or null if there is nothing to tell. The DOM is only read.
(markHandlers, readRules, findCover, findUnspoken) => {
  const markRules = readRules();

  // Asking for a box lays skipped content out for the snapshot that follows, and moves nothing else.
  const markSkipped = (elements, mark) => {
    for (const element of elements) {
      const { contentVisibility } = getComputedStyle(element);
      if (contentVisibility === "hidden") mark(element, "folds");
      if (contentVisibility !== "auto" || element.innerText !== "") continue;
      const contents = document.createRange();
      contents.selectNodeContents(element);
      element.firstElementChild?.getBoundingClientRect();
      if (contents.getClientRects().length) mark(element, "skipped");
    }
  };

  return () => {
    const isPlain = !(document.styleSheets.length || document.adoptedStyleSheets.length || document.scripts.length);
    if (!document.body || (isPlain && !document.querySelector("[style], [aria-hidden]"))) return null;
    const marks = new Map(), roots = [document], elements = [];
    const mark = (element, word) => marks.set(element, `${marks.get(element) ?? ""} ${word}`);
    for (const root of roots) {
      for (const element of root.querySelectorAll("*")) {
        elements.push(element);
        if (element.shadowRoot) roots.push(element.shadowRoot);
      }
    }
    // These have a line of their own, whatever they respond to.
    const markIfNew = (element, word) => element.matches?.(":not(a[href], button, input, select, textarea)") && mark(element, word);
    markHandlers(elements, markIfNew);
    const maySkip = markRules(roots, markIfNew);
    if (maySkip || roots.some((root) => root.querySelector("[style*=content-visibility]"))) markSkipped(elements, mark);

    const cover = findCover();
    for (const element of findUnspoken(roots, cover)) mark(element, "unspoken");
    if (document.activeElement?.closest("[aria-hidden=true]")) mark(document.activeElement, "focused");
    if (cover) mark(cover, "covers");
    return marks.size ? marks : null;
  };
}

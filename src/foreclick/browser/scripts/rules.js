// What style sheets say and computed styles do not: which elements reveal others while the pointer is on them.
// The function that this makes marks them, and returns whether any rule may let rendering be skipped.
() => {
  const HOVER = /(?<!\\):hover/g, UNLESS_HOVER = /:not\(:hover\)/g;
  const known = new WeakMap();

  const alternatives = (list) => {
    const found = [""];
    let depth = 0;
    for (const [piece] of list.matchAll(/\\.|"[^"]*"|./g)) {
      depth += (piece === "(") - (piece === ")");
      if (piece === "," && !depth) found.push("");
      else found[found.length - 1] += piece;
    }
    return found;
  };
  // The part of a selector that leads up to its last :hover, within the brackets that hold that.
  const triggerIn = (selector) => {
    const starts = [0], head = selector.slice(0, [...selector.matchAll(HOVER)].at(-1).index);
    for (const { 0: piece, index } of head.matchAll(/\\.|[(),]/g)) {
      if (piece === ")" || piece === ",") starts.pop();
      if (piece === "(" || piece === ",") starts.push(index + 1);
    }
    return head.slice(starts.at(-1)).replace(HOVER, "");
  };
  const hides = (style) => style.display === "none" || style.visibility === "hidden" || style.opacity === "0";
  const shows = (style) =>
    !hides(style) && ["display", "visibility", "opacity", "height", "maxHeight", "left", "transform"].some((name) => style[name]);

  const read = (rules, outer, found) => {
    for (const rule of rules) {
      const { style, selectorText, styleSheet, cssRules } = rule;
      const selector = selectorText?.replace(/(?<!\\)&/g, () => `:is(${outer})`) ?? outer;
      if (styleSheet !== undefined) found.imports.push(rule);
      if (style?.contentVisibility) found.skips = true;
      for (const written of style && selector.includes(":hover") ? alternatives(selector) : []) {
        const each = written.replace(UNLESS_HOVER, ":hover");
        if (each.search(HOVER) < 0 || each.includes("::") || each.endsWith(":hover")) continue;
        if (each === written ? shows(style) : hides(style)) found.reveals.push([triggerIn(each), each.replace(HOVER, "")]);
      }
      if (cssRules) read(cssRules, selector, found);
    }
    return found;
  };
  const summaries = (sheet) => {
    let rules;
    try {
      rules = sheet.cssRules;
    } catch {
      return [{ reveals: [], skips: true }]; // It is from another origin.
    }
    if (known.get(sheet)?.length !== rules.length) known.set(sheet, read(rules, "", { length: rules.length, reveals: [], imports: [] }));
    const own = known.get(sheet);
    return [own, ...own.imports.flatMap((rule) => (rule.styleSheet ? summaries(rule.styleSheet) : []))];
  };

  const isHidden = (element) => {
    if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return true;
    const { height, right } = element.getBoundingClientRect();
    return !height || right + scrollX <= 0;
  };
  const triggerOf = (target, selector) => {
    for (let node = target; node; node = node.parentElement) {
      if (node !== target && node.matches(selector)) return node;
      if (node.previousElementSibling?.matches(selector) && !node.matches(selector)) return node.previousElementSibling;
    }
  };

  return (roots, mark) => {
    let skips = false;
    for (const root of roots) {
      for (const summary of [...root.styleSheets, ...root.adoptedStyleSheets].flatMap(summaries)) {
        skips ||= summary.skips;
        for (const [triggers, targets] of summary.reveals) {
          try {
            for (const target of root.querySelectorAll(targets)) {
              const trigger = triggerOf(target, triggers);
              if (trigger && (trigger.matches(":hover") || isHidden(target))) mark(trigger, "reveals");
            }
          } catch {} // Without its :hover, a selector may be no selector.
        }
      }
    }
    return skips;
  };
}

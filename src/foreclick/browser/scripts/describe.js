// An element in words, for an error: its tag and the first of its visible text.
// Text is cut only between nodes or sentences, because half of a secret would not be recognised and masked.
(element) => {
  const ENOUGH = 60, LONGEST = 200;
  const textsIn = function* (node) {
    const style = getComputedStyle(node);
    if (node.matches("textarea, select") || style.display === "none" || style.webkitTextSecurity !== "none") return;
    const assigned = node.assignedNodes?.() ?? [];
    let text = "";
    for (const child of [...(assigned.length ? assigned : (node.shadowRoot ?? node).childNodes), null]) {
      if (child?.nodeType === node.TEXT_NODE) text += child.data;
      if (child && child.nodeType !== node.ELEMENT_NODE) continue;
      if (style.visibility === "visible") yield text.replace(/\s+/g, " ").trim();
      text = "";
      if (child) yield* textsIn(child);
    }
  };
  let words = "";
  for (const text of textsIn(element)) {
    const part = text.length <= LONGEST ? text : (/^.*?[.!?](?= )|^.*?[。！？]/.exec(text.slice(0, LONGEST))?.[0] ?? "");
    words = `${words} ${part}`.trim();
    if (words.length >= ENOUGH) break;
  }
  const label = (element.ariaLabel || element.getAttribute("title") || "").replace(/\s+/g, " ");
  return `<${element.localName}> ${words || (label.length <= LONGEST ? label : "")}`.trim().replace(/\.$/, "");
}

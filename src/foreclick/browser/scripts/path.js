// The way from its document to an element, or to a label's field: each step is a child's place, or -1 for a shadow root.
(element) => {
  const path = [];
  let at = element.closest("a, button, input, select, textarea, label")?.control ?? element;
  for (; at.parentNode ?? at.host; at = at.parentNode ?? at.host)
    path.unshift(at.parentNode ? [...at.parentNode.children].indexOf(at) : -1);
  return path;
}

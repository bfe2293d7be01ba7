// An element's path, as `Dom.places` writes it.
function placeOf(element) {
  if (!element) return "";
  let earlier = 0;
  for (let other = element; (other = other.previousElementSibling); ) earlier += other.nodeName === element.nodeName;
  return `${placeOf(element.parentElement ?? element.parentNode?.host)}${element.nodeName.toUpperCase()} ${earlier}/`;
}

// On an empty page: put this address in its place in the tab's history, as if `referrer` had linked to it.
// From the referrer's own address that could be a jump to a fragment, so a frame that has it does the going.
(url, referrer) => {
  if (!referrer?.startsWith(`${location.origin}/`)) return location.replace(url);
  const own = location.href, { contentDocument } = document.body.appendChild(document.createElement("iframe"));
  history.replaceState(null, "", referrer);
  contentDocument.open(); // This gives it our address.
  history.replaceState(null, "", own);
  contentDocument.write("<meta name=referrer content=unsafe-url><script>go = (url) => top.location.replace(url)</script>");
  contentDocument.defaultView.go(url);
}

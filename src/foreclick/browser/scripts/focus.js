// Send keys to this element from now on. One that cannot have the focus leaves them to the page.
function () {
  if (!this.isConnected) return { problem: "is no longer on the page" };
  if (this.matches(":disabled")) return { problem: "is disabled" };
  window[Symbol.for("foreclick")]?.watch(this.getRootNode());
  this.focus();
  if (!this.matches(":focus-within")) document.activeElement?.blur();
  return {};
}

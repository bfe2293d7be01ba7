// Hand the clipboard's content to this document: to those that wait to "read" it, or for the key that follows.
// True if the key's work is done already, because a document without scripts tells us of no key.
(command, content) => {
  const own = window[Symbol.for("foreclick.clipboard")];
  const entries = Object.entries(content), text = content["text/plain"] ?? "";
  const blobOf = (type, data) => new Blob([typeof data === "string" ? data : new Uint8Array(data)], { type });
  if (command === "read") {
    const blobs = Object.fromEntries(entries.map(([type, data]) => [type, blobOf(type, data)]));
    for (const resolve of own.readers.splice(0)) resolve({ text, items: () => (entries.length ? [new ClipboardItem(blobs)] : []) });
    return true;
  }

  // Markup may come from another site, and must not bring its scripts. Without a sanitizer the plain text is pasted.
  const sanitized = (html = "") => {
    const holder = document.createElement("div");
    holder.setHTML?.(html);
    return holder.innerHTML;
  };
  const paste = () => {
    own.paste = null;
    const data = new DataTransfer(), options = { bubbles: true, cancelable: true, composed: true };
    for (const [type, value] of entries) {
      if (typeof value === "string") data.setData(type, value);
      else data.items.add(new File([blobOf(type, value)], type.replace("/", "."), { type }));
    }
    if (!own.active().dispatchEvent(new ClipboardEvent("paste", { clipboardData: data, ...options }))) return;
    const field = own.active(), html = field.isContentEditable && sanitized(content["text/html"]);
    if (!(html || text) || !(field.matches(":read-write") || field.editContext)) return;
    const pasted = field.isContentEditable ? { dataTransfer: data } : { data: text };
    if (!field.dispatchEvent(new InputEvent("beforeinput", { inputType: "insertFromPaste", ...pasted, ...options }))) return;
    if (html) document.execCommand("insertHTML", false, html);
    else document.execCommand("insertText", false, field.localName === "input" ? text.replace(/[\r\n]+$/, "").replace(/\r?\n/g, " ") : text);
  };

  own.listen();
  if (!document.hasFocus() || own.active()?.contentWindow) return false;
  if (command === "paste") own.paste = paste;
  if (!matchMedia("(scripting: none)").matches) return false;
  if (command === "paste") paste();
  else own.copy(command);
  return true;
}

// Write a value from IndexedDB as JSON, in the form of Playwright's storage state. That has none for files,
// keys and views, which get tags of our own. `lose` is told of each thing that cannot be written.
async (root, lose) => {
  const KINDS = { Int8: "i8", Uint8: "ui8", Uint8Clamped: "ui8c", Int16: "i16", Uint16: "ui16", Int32: "i32",
    Uint32: "ui32", Float16: "f16", Float32: "f32", Float64: "f64", BigInt64: "bi64", BigUint64: "bui64" };
  const numbers = new Map();
  const base64 = ({ buffer, byteOffset, byteLength }) =>
    btoa(Array.from(new Uint8Array(buffer, byteOffset, byteLength), (byte) => String.fromCharCode(byte)).join(""));

  const collection = async (value, tag, items) => {
    if (numbers.has(value)) return { ref: numbers.get(value) };
    numbers.set(value, numbers.size + 1);
    const encoded = [tag];
    for (const item of items) encoded.push(await encode(item));
    return encoded;
  };
  const encode = async (value) => {
    if (Object.is(value, -0)) return { v: "-0" };
    if (typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return value;
    if (typeof value === "bigint") return { bi: String(value) };
    if (value === null || typeof value !== "object") return { v: String(value) };
    const type = Object.prototype.toString.call(value).slice(8, -1);
    switch (type) {
      case "Array": return collection(value, "a", value);
      case "Set": return collection(value, "s", value);
      case "Map": return collection(value, "m", [...value].flat());
      case "Object": return collection(value, "o", Object.entries(value).flat());
      case "Date": return { d: value.toJSON() };
      case "RegExp": return { r: { p: value.source, f: value.flags } };
      case "Error": return { e: { n: value.name, m: value.message, s: value.stack } };
      case "ArrayBuffer": return { ab: { b: base64(new Uint8Array(value)) } };
      case "DataView": return { ta: { b: base64(value), k: "view" } };
      case "Blob": case "File": {
        const { type, name, lastModified } = value;
        return { blob: { b: base64(new Uint8Array(await value.arrayBuffer())), type, name, lastModified } };
      }
    }
    if (ArrayBuffer.isView(value)) return { ta: { b: base64(value), k: KINDS[type.replace("Array", "")] } };
    if (type === "CryptoKey" && value.extractable) {
      const { algorithm, usages } = value;
      return { jwk: { data: await crypto.subtle.exportKey("jwk", value), algorithm: await encode(algorithm), usages } };
    }
    lose(`a ${type}`);
    return { v: "undefined" };
  };
  return encode(root);
}

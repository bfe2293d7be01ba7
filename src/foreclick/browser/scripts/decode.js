// Read a `keyEncoded` or `valueEncoded` of Playwright's storage state, or what encode.js wrote.
// Playwright writes a collection as ["a", ...items], and earlier versions of it as {a: items, id}.
(root) => {
  const KINDS = { i8: Int8Array, ui8: Uint8Array, ui8c: Uint8ClampedArray, i16: Int16Array, ui16: Uint16Array,
    i32: Int32Array, ui32: Uint32Array, f16: globalThis.Float16Array, f32: Float32Array, f64: Float64Array,
    bi64: BigInt64Array, bui64: BigUint64Array, view: DataView };
  const seen = new Map();
  const bytes = (base64) => Uint8Array.from(atob(base64), (char) => char.charCodeAt(0)).buffer;

  const collection = async (tag, items, number) => {
    const made = { a: [], o: {}, m: new Map(), s: new Set() }[tag];
    if (!made) throw new TypeError("A list begins with an unknown tag");
    seen.set(number, made);
    for (let at = 0; at < items.length; ) {
      const item = await decode(items[at++]);
      if (tag === "a") made.push(item);
      else if (tag === "s") made.add(item);
      else if (tag === "m") made.set(item, await decode(items[at++]));
      else Object.defineProperty(made, item, { value: await decode(items[at++]), enumerable: true, configurable: true });
    }
    return made;
  };
  const decode = async (value) => {
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value)) return collection(value[0], value.slice(1), seen.size + 1);
    const [tag, data] = Object.entries(value).find(([key]) => key !== "id") ?? [];
    switch (tag) {
      case "a": return collection("a", data, value.id);
      case "o": return collection("o", data.flatMap(({ k, v }) => [k, v]), value.id);
      case "ref": return seen.get(data);
      case "v": return data === "undefined" ? undefined : data === "null" ? null : Number(data);
      case "d": return new Date(data ?? NaN);
      case "bi": return BigInt(data);
      case "r": return new RegExp(data.p, data.f);
      case "e": return Object.assign(new Error(data.m), { name: data.n, stack: data.s });
      case "ab": return bytes(data.b);
      case "ta": return new KINDS[data.k](bytes(data.b));
      case "blob": return "name" in data ? new File([bytes(data.b)], data.name, data) : new Blob([bytes(data.b)], data);
      case "jwk": return crypto.subtle.importKey("jwk", data.data, await decode(data.algorithm), true, data.usages);
    }
    throw new TypeError("A value has an unknown encoding");
  };
  return decode(root);
}

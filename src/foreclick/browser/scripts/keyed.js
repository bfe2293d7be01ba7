// Randomness that only the holder of `key` can repeat or foresee. `load` names this document's loading.
// Each step has streams of its own, and so has each background timer, so their order does not matter.
(key, load, backgroundTimer = () => "") => {
  const ROUND = [[0, 4, 8, 12], [1, 5, 9, 13], [2, 6, 10, 14], [3, 7, 11, 15], [0, 5, 10, 15], [1, 6, 11, 12], [2, 7, 8, 13], [3, 4, 9, 14]];
  const hash = (text, state) => [...text].reduce((sum, char) => Math.imul(sum ^ (sum >>> 15) ^ char.charCodeAt(0), 0x85ebca6b), state);
  // ChaCha20, with the stream's name as its nonce.
  function* words(name) {
    const input = Uint32Array.of(0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, ...key, 0, hash(name, 1), hash(name, 2), hash(name, 3));
    const block = new Uint32Array(16);
    const mix = (sum, added, turned, bits) => {
      const word = block[turned] ^ (block[sum] += block[added]);
      block[turned] = (word << bits) | (word >>> (32 - bits));
    };
    for (; ; input[12]++) {
      block.set(input);
      for (let round = 0; round < 10; round++) {
        for (const [a, b, c, d] of ROUND) mix(a, b, d, 16), mix(c, d, b, 12), mix(a, b, d, 8), mix(c, d, b, 7);
      }
      for (let index = 0; index < 16; index++) yield (block[index] + input[index]) >>> 0;
    }
  }

  const placeOf = (frame) =>
    frame.parent && frame.parent !== frame ? [...placeOf(frame.parent), Array.from({ length: frame.parent.length }, (_, index) => frame.parent[index]).indexOf(frame)] : [];
  // A worker has no address yet, and reading it would crash the page.
  const origin = globalThis.window ? `${load} ${location.pathname}${location.search} ${placeOf(window)}` : load;
  const ofStep = new Map(), ofTimers = new Map();
  let step = "";
  const draw = (use) => {
    const timer = backgroundTimer(), streams = timer ? ofTimers : ofStep;
    if (!streams.has(use + timer)) streams.set(use + timer, words(`${origin} ${use} ${timer || step}`));
    return streams.get(use + timer).next().value;
  };
  const replace = (owner, name, apply) => owner[name] && (owner[name] = new Proxy(owner[name], { apply }));

  replace(Math, "random", () => ((draw("math") >>> 6) * 2 ** 27 + (draw("math") >>> 5)) / 2 ** 53);
  // A page can reload itself many times within a step, and must not get the same keys each time.
  const staysReal = () => !step && performance.getEntriesByType("navigation")[0]?.type === "reload";
  replace(Crypto.prototype, "getRandomValues", (real, self, values) => {
    const array = Reflect.apply(real, self, values), bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    if (!staysReal()) bytes.forEach((_, index) => (bytes[index] = draw("crypto")));
    return array;
  });
  const digit = (place) => (place === "x" ? draw("crypto") % 16 : 8 + (draw("crypto") % 4)).toString(16);
  replace(Crypto.prototype, "randomUUID", (real, self) => (staysReal() ? real.call(self) : "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, digit)));

  return (next) => {
    if (next !== step) ofStep.clear();
    step = next;
  };
}

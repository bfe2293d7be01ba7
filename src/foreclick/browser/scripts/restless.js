// Elements that keep changing with no action behind it: clocks, counters and banners.
(placeOf) => () => {
  const counts = new Map();
  const keeps = (element) => counts.get(element) > 1 && element.isConnected;
  return {
    stirred: false,
    // One change may be a late result. It takes two, or one by a timer that is known to repeat.
    note(records, repeats) {
      for (const element of new Set(records.map(({ target }) => (target instanceof Element ? target : target.parentElement)))) {
        this.stirred = true;
        if (element?.parentElement && element !== document.body) counts.set(element, (counts.get(element) ?? 0) + 1 + repeats);
      }
    },
    forgetTheRest: () => counts.forEach((_, element) => keeps(element) || counts.delete(element)),
    places: () => [...counts.keys()].filter(keeps).map(placeOf),
  };
}

// Small tools for lists.

export const compare = (a, b) => (a === b ? 0 : a === null ? -1 : b === null ? 1 : a < b ? -1 : 1);
export const largest = (numbers, least = 0) => numbers.reduce((most, number) => (number > most ? number : most), least);
export const sumOf = (items, measure) => items.reduce((sum, item) => sum + measure(item), 0);
export const clamp = (number, low, high) => Math.max(low, Math.min(number, high));

export function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

// Whether a text has every word of a query, in any case.
export function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
}

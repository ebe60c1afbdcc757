// The squarified treemap of Bruls, Huizing and van Wijk.

// Lays out items, the largest first, in strips along the shorter side, keeping each tile as square as it can.
export function squarify(items, { x, y, width, height }) {
  let left = items.reduce((total, item) => total + item.area, 0);
  for (let start = 0; start < items.length; ) {
    const side = Math.min(width, height);
    const scale = (width * height) / left;
    let [end, area, best] = [start, 0, Infinity];
    for (; end < items.length; end++) {
      const squared = (((area + items[end].area) * scale) / side) ** 2;
      const worst = Math.max((items[start].area * scale) / squared, squared / (items[end].area * scale));
      if (worst > best) break;
      best = worst;
      area += items[end].area;
    }
    const thickness = (area * scale) / side;
    let along = 0;
    for (const item of items.slice(start, end)) {
      const length = (side * item.area) / area;
      item.box =
        width >= height
          ? { x, y: y + along, width: thickness, height: length }
          : { x: x + along, y, width: length, height: thickness };
      along += length;
    }
    if (width >= height) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
    [start, left] = [end, left - area];
  }
}

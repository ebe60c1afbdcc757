// Saving the drawing as a file that needs no style sheet.

import { element, shape } from "./dom.js";

const PAINTS = ["fill", "stroke"];
const OF_LINES = ["stroke-width", "stroke-dasharray", "stroke-linecap"];
const OF_TEXT = ["font-family", "font-size", "font-weight", "text-anchor"];
const OF_THE_PAGE = ["class", "style", "role", "tabindex", "aria-label", "aria-expanded", "aria-current"];

const pixel = element("canvas", { width: 1, height: 1 }).getContext("2d", { willReadFrequently: true });

// Editors read fewer ways to write a colour than browsers do.
function plain(colour) {
  if (colour === "none") return colour;
  pixel.clearRect(0, 0, 1, 1);
  pixel.fillStyle = colour;
  pixel.fillRect(0, 0, 1, 1);
  const [red, green, blue, alpha] = pixel.getImageData(0, 0, 1, 1).data;
  return alpha ? `rgb(${red},${green},${blue})` : "none";
}

function standalone(drawing) {
  drawing.classList.add("plain");
  const copy = drawing.cloneNode(true);
  const originals = [drawing, ...drawing.querySelectorAll("*")];
  [copy, ...copy.querySelectorAll("*")].forEach((each, index) => {
    const style = getComputedStyle(originals[index]);
    if (each.matches(".reach")) each.remove();
    for (const name of OF_THE_PAGE) each.removeAttribute(name);
    if (each.matches("svg, g")) return;
    for (const name of PAINTS) each.setAttribute(name, plain(style.getPropertyValue(name)));
    for (const name of each.matches("text") ? OF_TEXT : OF_LINES) each.setAttribute(name, style.getPropertyValue(name));
  });
  drawing.classList.remove("plain");
  const { x, y, width, height } = drawing.viewBox.baseVal;
  copy.prepend(shape("rect", { x, y, width, height, fill: plain(getComputedStyle(drawing).backgroundColor) }));
  copy.setAttribute("width", width);
  copy.setAttribute("height", height);
  return new XMLSerializer().serializeToString(copy);
}

export function save(drawing, name) {
  const href = URL.createObjectURL(new Blob([standalone(drawing)], { type: "image/svg+xml" }));
  element("a", { href, download: `${name.replace(/[^\w.-]+/g, "-")}.svg` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// The data that the page was written with: JSON, deflated, in base64.

const packed = atob(document.getElementById("data").textContent);
const bytes = new Uint8Array(packed.length);
for (let index = 0; index < packed.length; index++) bytes[index] = packed.charCodeAt(index);

export const DATA = await new Response(
  new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")),
).json();

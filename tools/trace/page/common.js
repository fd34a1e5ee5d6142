// The page's data, and how its figures and names are shown. Times are in nanoseconds. The page's
// scripts are joined into one, in the order that CMake lists them.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

const palette = [
  "#3b75af", "#ef8636", "#519e3e", "#8d69b8", "#2aa5b5",
  "#d57dbf", "#a8a832", "#84584e", "#86b4dd", "#e6b450",
];
const plainColour = "#8b96a5";
const kindColours = new Map(data.kinds.slice(0, palette.length).map((kind, at) => [kind.name, palette[at]]));

function scaled(value, step, units) {
  let at = 0;
  for (; Math.abs(value) >= step && at + 1 < units.length; ++at) value /= step;
  return `${Number(value.toPrecision(value >= 1000 ? 4 : 3))} ${units[at]}`;
}

const timeText = (time) => scaled(time, 1000, ["ns", "µs", "ms", "s"]);
const bytesText = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const flopsText = (flops) => scaled(flops, 1000, ["flop", "kflop", "Mflop", "Gflop", "Tflop"]);
const shareText = (share) => `${Math.round(100 * share)}%`;
const countText = (count) => count.toLocaleString("en");

// Names come from users, so text never goes in as HTML.
function addElement(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function showDetails(event, lines) {
  const box = byId("details");
  box.hidden = !lines;
  if (!lines) return;
  box.textContent = lines.join("\n");
  box.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - box.offsetWidth - 24))}px`;
  box.style.top = `${Math.max(0, Math.min(event.clientY + 14, innerHeight - box.offsetHeight - 8))}px`;
}

function sizeCanvas(canvas, width, height) {
  canvas.style.height = `${height}px`;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}

// The zoomable timeline. Drawing costs a few searches for each pixel, however many slices there are.

const labelWidth = 150;
const rowHeight = 20;
const axisHeight = 22;
const stripHeight = 44;
const mostRowsOfALane = 4;

// Slices in order, which do not overlap as they are drawn.
class Row {
  slices = [];
  starts = [];
  ends = [];
  busyBefore = [0];

  add(slice) {
    const start = Math.max(slice[0], this.end);
    const end = slice[0] + slice[1];
    if (end < start) return;
    this.slices.push(slice);
    this.starts.push(start);
    this.ends.push(end);
    this.busyBefore.push(this.busyBefore.at(-1) + end - start);
  }

  get end() {
    return this.ends.at(-1) ?? -Infinity;
  }

  firstEndingAfter(time) {
    let [low, high] = [0, this.ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  busyUntil(time) {
    const at = this.firstEndingAfter(time);
    return this.busyBefore[at] + Math.max(0, time - (this.starts[at] ?? time));
  }
}

const isWorker = (lane) => lane.role === "cpu" || lane.role === "gpu";

function rowsOf(lane) {
  const most = isWorker(lane) || lane.role === "copies" ? 1 : mostRowsOfALane;
  const rows = isWorker(lane) ? [new Row()] : [];
  for (const slice of lane.slices.sort((a, b) => a[0] - b[0] || b[1] - a[1])) {
    let row = rows.find((each) => each.end <= slice[0]);
    if (!row && rows.length < most) rows.push(row = new Row());
    (row ?? rows.reduce((a, b) => (b.end < a.end ? b : a))).add(slice);
  }
  const prefix = data.ranks > 1 ? `rank ${lane.rank}  ` : "";
  return rows.map((row, at) => {
    const critical = new Row();
    for (const slice of row.slices) if (slice[4]) critical.add(slice);
    return Object.assign(row, { lane, critical, label: at === 0 ? prefix + lane.name : "" });
  });
}

function colourOf(lane, name) {
  if (isWorker(lane)) return kindColours.get(name) ?? plainColour;
  if (lane.role === "phases") return "#c9d7ea";
  if (lane.role !== "program") return "#b9a7d6";
  return name === "wait" || name === "fetch" ? "#e3e7ed" : name.startsWith("meet") ? "#b9a7d6" : "#f0c987";
}

function detailsOf(lane, [start, length, name, bytes, isCritical, detail, launches, fill, kinds]) {
  const lines = [data.names[name], `${timeText(length)}, from ${timeText(start)}`];
  if (bytes) lines.push(bytesText(bytes));
  if (lane.role === "messages") lines.push(`with rank ${detail}`);
  for (const [kind, tasks, flops, moved, time] of kinds ?? []) {
    lines.push(`${countText(tasks)} × ${data.names[kind]}: ${timeText(time)}, ${flopsText(flops)}, ${bytesText(moved)}`);
  }
  if (kinds?.length) lines.push(`closed: ${data.names[detail]}`);
  if (launches) lines.push(`${launches} launches, filling ${shareText(fill)} of the multiprocessors`);
  if (isCritical) lines.push("on the critical path");
  return lines;
}

class Timeline {
  canvas = byId("timeline");
  rows = data.lanes.flatMap(rowsOf);
  start = 0;
  length = data.makespan;

  constructor() {
    const on = (name, action) => this.canvas.addEventListener(name, action, { passive: false });
    on("wheel", (event) => {
      if (event.offsetX < labelWidth) return;
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY * (event.deltaMode ? 0.05 : 0.002)), this.timeAt(event.offsetX), event.deltaX);
    });
    on("pointerdown", (event) => this.canvas.setPointerCapture(event.pointerId));
    on("pointermove", (event) => {
      if (event.buttons) this.zoom(1, 0, -event.movementX);
      showDetails(event, event.buttons ? null : this.detailsAt(event.offsetX, event.offsetY));
    });
    on("pointerleave", (event) => showDetails(event, null));
    on("dblclick", () => this.zoom(1e15, 0, 0));
    on("keydown", (event) => {
      const moves = { "+": [0.5, 0], "=": [0.5, 0], "-": [2, 0], "0": [1e15, 0], ArrowLeft: [1, -100], ArrowRight: [1, 100] };
      const move = moves[event.key];
      if (move) this.zoom(move[0], this.start + this.length / 2, move[1]);
    });
    addEventListener("resize", () => this.draw());
    this.draw();
  }

  get pixel() {
    return this.length / Math.max(this.width - labelWidth, 1);
  }

  timeAt(x) {
    return this.start + (x - labelWidth) * this.pixel;
  }

  xAt(time) {
    return labelWidth + (time - this.start) / this.pixel;
  }

  zoom(factor, centre, pixelsMoved) {
    const length = Math.min(Math.max(this.length * factor, 1000), data.makespan);
    const start = centre - (centre - this.start) * (length / this.length) + pixelsMoved * this.pixel;
    this.start = Math.min(Math.max(start, 0), data.makespan - length);
    this.length = length;
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  utilisation(start, end) {
    const workers = this.rows.filter((row) => row.lane.role === data.mainClass);
    const busy = workers.reduce((sum, row) => sum + row.busyUntil(end) - row.busyUntil(start), 0);
    return busy / workers.length / (end - start);
  }

  detailsAt(x, y) {
    const time = this.timeAt(x);
    if (x < labelWidth || y < axisHeight) return null;
    const row = this.rows[Math.floor((y - axisHeight - stripHeight) / rowHeight)];
    if (!row) return [`${shareText(this.utilisation(time, time + 2 * this.pixel))} busy at ${timeText(time)}`];
    let at = row.firstEndingAfter(time);
    if (!(row.starts[at] <= time + this.pixel)) at = row.firstEndingAfter(time - this.pixel);
    return row.starts[at] <= time + this.pixel ? detailsOf(row.lane, row.slices[at]) : null;
  }

  draw() {
    this.frame = 0;
    this.width = this.canvas.clientWidth;
    const top = axisHeight + stripHeight;
    const height = top + this.rows.length * rowHeight;
    const pen = sizeCanvas(this.canvas, this.width, height);
    this.drawAxis(pen, height);
    pen.fillText("utilisation", 0, axisHeight + stripHeight / 2);
    this.rows.forEach((row, at) => pen.fillText(row.label, 0, top + (at + 0.5) * rowHeight, labelWidth - 6));
    pen.fillStyle = "#6f9bc6";
    for (let x = labelWidth; x < this.width; x += 2) {
      const share = this.utilisation(this.timeAt(x), this.timeAt(x + 2));
      pen.fillRect(x, top - 4, 2, -share * (stripHeight - 8));
    }
    this.rows.forEach((row, at) => this.drawRow(pen, row, top + at * rowHeight));
  }

  drawAxis(pen, height) {
    const rough = 110 * this.pixel;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    const [unit, name] = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => this.start + this.length >= size) ?? [1, "ns"];
    const digits = Math.max(0, -Math.floor(Math.log10(step / unit) + 1e-9));
    for (let time = Math.ceil(this.start / step) * step; time < this.start + this.length; time += step) {
      pen.fillStyle = "#e3e7ed";
      pen.fillRect(this.xAt(time), 4, 1, height);
      pen.fillStyle = "#5b6675";
      pen.fillText(`${(time / unit).toFixed(digits)} ${name}`, this.xAt(time) + 4, 10);
    }
    pen.fillStyle = "#1c2430";
  }

  // Slices narrower than a pixel are drawn as one, as strong as that pixel is busy.
  forEachVisible(pen, row, paint) {
    for (let at = row.firstEndingAfter(this.start); row.starts[at] < this.start + this.length;) {
      const left = Math.max(this.xAt(row.starts[at]), labelWidth);
      const width = Math.min(this.xAt(row.ends[at]), this.width) - left;
      if (width >= 1) {
        pen.globalAlpha = 1;
        paint(row.slices[at++], left, width);
        continue;
      }
      const x = Math.floor(left);
      const busy = row.busyUntil(this.timeAt(x + 1)) - row.busyUntil(this.timeAt(x));
      pen.globalAlpha = Math.min(0.2 + busy / this.pixel, 1);
      paint(row.slices[at], x, 1);
      at = Math.max(at + 1, row.firstEndingAfter(this.timeAt(x + 1)));
    }
    pen.globalAlpha = 1;
  }

  drawRow(pen, row, y) {
    this.forEachVisible(pen, row, (slice, x, width) => {
      const name = data.names[slice[2]];
      pen.fillStyle = colourOf(row.lane, name);
      pen.fillRect(x, y + 1, width > 4 ? width - 1 : width, rowHeight - 5);
      if (width < 6 + 6.6 * Math.min(name.length, 10)) return;
      pen.fillStyle = isWorker(row.lane) ? "#fff" : "#1c2430";
      pen.fillText(name.slice(0, (width - 6) / 6.6), x + 3, y + 9, width - 6);
    });
    pen.fillStyle = "#c1121f";
    this.forEachVisible(pen, row.critical, (_, x, width) => pen.fillRect(x, y + rowHeight - 4, width, 3));
  }
}

globalThis.convoyTimeline = new Timeline();

// The page of `deputy quantize`: a plot of each layer's noise, over a table of the layers.

const EXACT = 200;
const layers = report.layers;
const indexOf = (layer) => (layer.subgraph === 0 ? `${layer.index}` : `${layer.subgraph}:${layer.index}`);
const decibels = (value) => (value == null ? "" : value >= EXACT ? "exact" : `${value.toFixed(1)} dB`);
const percent = (share) => (share == null ? "" : `${+(100 * share).toPrecision(3)}%`);
const rows = new Map();
const marks = new Map();

function select(layer) {
  for (const parts of [rows, marks]) {
    for (const [other, element] of parts) element.classList.toggle("selected", other === layer);
  }
  rows.get(layer)?.scrollIntoView({ block: "center" });
}

// Noise points up, so that the layers to look at are the tall ones.
function plot() {
  const figures = layers.flatMap((layer) => [layer.snr_db ?? EXACT, layer.accumulated_snr_db ?? EXACT])
    .filter((value) => value < EXACT);
  const top = clamp(Math.floor(figures.reduce((a, b) => Math.min(a, b), 60) / 10) * 10, -20, 60);
  const bottom = clamp(Math.ceil(figures.reduce((a, b) => Math.max(a, b), 0) / 10) * 10 + 10, top + 10, top + 80);
  const y = (value) => (100 * (clamp(value, top, bottom) - top)) / (bottom - top);
  const ticks = [];
  for (let value = top; value <= bottom; value += 10) {
    ticks.push(html("div.tick", { style: `top: ${y(value)}%` }, html("span", {}, `${value} dB`)));
  }
  const bars = layers.map((layer, i) => {
    const height = 100 - y(layer.snr_db ?? EXACT);
    const mark = svg("g.layer", { click: () => select(layer) },
      svg("title", {}, `${indexOf(layer)} ${layer.op}, ${layer.form} ${decibels(layer.snr_db)}`),
      svg(`rect.lane.${layer.reason ? "apart" : "plain"}`, { x: i, y: 0, width: 1, height: 100 }),
      svg("rect.own", { x: i + 0.15, y: 100 - height, width: 0.7, height }));
    marks.set(layer, mark);
    return mark;
  });
  const points = layers.flatMap(({ accumulated_snr_db: value }, i) => (value == null ? [] : `${i + 0.5},${y(value)}`));
  const frame = { viewBox: `0 0 ${Math.max(layers.length, 1)} 100`, preserveAspectRatio: "none" };
  return html("div.strip.noise", {}, html("div.chart", {},
    html("h2", {}, "Signal to noise ", muted("bars: each layer against its float twin · line: against the float model")),
    ticks,
    svg("svg", { ...frame, role: "img", "aria-label": "Noise by layer" },
      bars, points.length > 0 && svg("path.accumulated", { d: `M${points.join(" ")}` }))));
}

const columns = [
  ["node", indexOf, (layer) => layers.indexOf(layer)],
  ["operator", (layer) => layer.op],
  ["form", (layer) => layer.form],
  ["own SNR", (layer) => decibels(layer.snr_db), (layer) => layer.snr_db ?? Infinity],
  ["SNR so far", (layer) => decibels(layer.accumulated_snr_db), (layer) => layer.accumulated_snr_db ?? Infinity],
  ["clipped", (layer) => percent(layer.clipped), (layer) => -(layer.clipped ?? 0)],
  ["range use", (layer) => percent(layer.range_use), (layer) => layer.range_use ?? Infinity],
  ["why", (layer) => layer.reason],
  ["output", (layer) => layer.name],
];

for (const layer of layers) {
  const cells = columns.map(([, text]) => html("td", { title: text(layer) }, text(layer)));
  rows.set(layer, html("tr", { click: () => select(layer) }, cells));
}
const body = html("tbody", {}, [...rows.values()]);

function sortBy([, text, key = text]) {
  const keys = new Map(layers.map((layer) => [layer, key(layer)]));
  const sorted = [...layers].sort((a, b) => (keys.get(a) > keys.get(b)) - (keys.get(a) < keys.get(b)));
  fill(body, sorted.map((layer) => rows.get(layer)));
}

const layerOf = (finding) => layers.find((layer) => indexOf(layer) === indexOf(finding));
const drawFinding = (finding) => html("button.row", { click: () => select(layerOf(finding)) }, finding.message);
const drawOutput = (output) =>
  html("div.row", {}, html("span", {}, output.name), html("span.figure", {}, decibels(output.snr_db)));

const { file_bytes: size, multiply_adds: work, budget } = report;
const facts = [report.mode, `${percent(size.after / size.before)} of its size`, countOf(report.samples, "sample")];
if (work.integer > 0) facts.push(`${percent(work.integer / work.all)} of multiply-adds in integers`);
for (const pixels of report.pixel_ranges) facts.push(`pixels ${pixels.description}`);
const headings = columns.map((column) => html("th", {}, html("button", { click: () => sortBy(column) }, column[0])));
const verdict = budget && { ok: budget.met, text: budget.met ? "budget met" : "budget not met" };
showPage({ command: "quantize", subject: report.model, facts, verdict },
  plot(),
  html("main", {},
    html("aside.summary", {},
      section("Outputs", report.outputs, drawOutput),
      section("Warnings", report.findings.filter((finding) => !finding.repaired), drawFinding),
      section("Repaired", report.findings.filter((finding) => finding.repaired), drawFinding)),
    html("div.matrix", {}, html("table.layers", {}, html("thead", {}, html("tr", {}, headings)), body))));

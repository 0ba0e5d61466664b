// The page of `deputy diff`: the plan, with each node's error above it and the culprits beside it.

const DECADES = 3; // that the chart shows on each side of the bound

function figure(value) {
  const isPlain = value === 0 || (value >= 0.001 && value < 1e5);
  return isPlain ? `${Number(value.toPrecision(3))}` : value.toExponential(2);
}

const ratioText = ({ ratio }) => (ratio === null ? "not finite" : `${figure(ratio)} × bound`);
const signed = (value) => `${value < 0 ? "-" : "+"}${figure(Math.abs(value))}`;
const decibels = ({ error, snr_db }) => (error === 0 ? "exact" : error === null ? "no signal" : `${snr_db.toFixed(1)} dB`);
const errorText = (result) => `largest difference ${figure(result.error)}` +
  (result.error > 0 ? `, mean ${signed(result.mean_error)}, signal to noise ${decibels(result)}` : "");
const ratioOf = (node) => node.layer.ratio ?? Number.MAX_VALUE;
const compared = (graph) => graph.nodes.filter((node) => node.layer);

// On a logarithmic scale with the bound in the middle. An exact result has no bar, and any other has one.
function barHeight(node) {
  return ratioOf(node) === 0 ? 0 : clamp(0.5 + Math.log10(ratioOf(node)) / (2 * DECADES), 0.02, 1);
}

function errorChart(graph) {
  const faults = compared(graph).filter((node) => !node.layer.ok);
  const width = graph.nodes.length < 300 ? 0.7 : 1;
  const tick = (decade, text) =>
    html(decade === 0 ? "span.tick.bound" : "span.tick", { style: `bottom: ${50 + (50 * decade) / DECADES}%` },
      html("span", {}, text));
  return html("div.chart", { role: "img", "aria-label": "Error by layer" },
    html("h2", {}, "Error by layer ", muted("as a multiple of its bound")),
    tick(2, "100"), tick(0, "bound"), tick(-2, "0.01"),
    stripPicture("svg", graph, bars(compared(graph), barHeight, width),
      svg("g.faults", {}, bars(faults, barHeight, width)), marks("path.fault", faults, barHeight)));
}

function findings({ layer, culprit, isPort }) {
  if (isPort) return null;
  const heading = (text) => html("h2", {}, text);
  return [
    culprit && html("section.alarm", { "aria-label": "Fault" }, heading("Fault"),
      row({ title: culprit.kind, note: culprit.message }),
      row({ title: "Smallest group", figure: countOf(culprit.nodes.length, "node"), note: culprit.nodes.join(", ") }),
      culprit.reproducer !== null && row({ title: "Reproducer", note: culprit.reproducer })),
    html("section", { "aria-label": "Error" }, heading("Error"),
      row(layer ? {
        title: ratioText(layer),
        figure: layer.ok ? "agrees" : "differs",
        note: layer.error !== null && errorText(layer),
      } : { title: muted("not compared") })),
  ];
}

const graphs = subgraphsOf(report.plan);
const graphOf = (finding) => graphs.find((graph) => graph.index === finding.subgraph);
// A subgraph that is planned only when it runs may be absent from the plan.
const nodeOf = (finding) => graphOf(finding)?.nodes[finding.index] ?? {};
for (const layer of report.layers) nodeOf(layer).layer = layer;
for (const culprit of report.culprits) nodeOf(culprit).culprit = culprit;

function showCulprit(culprit) {
  const graph = graphOf(culprit);
  explorer.open(graph);
  explorer.find(culprit.nodes.map((index) => graph.nodes[index]), nodeOf(culprit));
}

function diffSummary(graph) {
  const inexact = compared(graph).filter((node) => ratioOf(node) > 0).sort((a, b) => ratioOf(b) - ratioOf(a));
  return [
    section("Why", report.fault !== null ? [report.fault] : report.doubts, (text) => row({ title: text }), 5),
    section("Culprits", report.culprits, (culprit) => row({
      title: [swatch(culprit.backend), nameOf(culprit), culprit.subgraph > 0 && ` in subgraph ${culprit.subgraph}`],
      figure: html("span.verdict.failed", {}, culprit.kind),
      note: culprit.message,
      click: graphOf(culprit) && (() => showCulprit(culprit)),
    }), 8),
    section("Notes", report.notes, (text) => row({ title: text }), 3),
    section("Outputs, end to end", report.outputs, (output) => row({
      title: output.name,
      figure: output.snr_db === null ? "no result" : decibels(output),
      note: output.error > 0 && errorText(output),
    }), 5),
    section("Largest errors", inexact, (node) => row({
      title: [swatch(node.backend), nameOf(node)],
      figure: ratioText(node.layer),
      click: () => explorer.find(null, node),
    }), 5),
  ];
}

const explorer = new Explorer(graphs, report.plan.events, {
  chart: errorChart,
  summary: diffSummary,
  findings,
  caption: ({ layer }) => layer && `: ${ratioText(layer)}`,
});
const verdict = {
  agree: { state: "passed", text: "agree" },
  differ: { state: "failed", text: report.culprits.length > 0 ? countOf(report.culprits.length, "culprit") : "differ" },
  inconclusive: { state: "inconclusive", text: "inconclusive" },
}[report.verdict];
showPage({
  command: "diff",
  subject: report.model,
  facts: [report.backends, `${countOf(report.checked, "node")} compared`, ...signatureFacts(report)],
  verdict,
}, ...explorer.parts);
explorer.open(graphs[0]);
const firstCulprit = report.culprits.find(graphOf);
if (firstCulprit) showCulprit(firstCulprit);

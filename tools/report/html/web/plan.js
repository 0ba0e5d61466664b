// The page of `deputy plan`.

function memory(bytes) {
  const power = clamp(Math.floor(Math.log2(bytes) / 10), 0, 3);
  return `${(bytes / 1024 ** power).toFixed(power > 0 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

const graphs = subgraphsOf(report);
const total = (key) => graphs.reduce((sum, graph) => sum + graph[key].length, 0);
const facts = [countOf(total("nodes"), "node"), countOf(total("partitions"), "partition")];
if (graphs.length > 1) facts.push(countOf(graphs.length, "subgraph"));
facts.push(`arena of ${memory(report.arena_bytes)}`, ...signatureFacts(report));

const explorer = new Explorer(graphs, report.events);
showPage({ command: "plan", subject: report.model, facts }, ...explorer.parts);
explorer.open(graphs[0]);

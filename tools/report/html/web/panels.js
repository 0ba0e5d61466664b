// The lists beside a graph: a summary of the plan, and all that is known of one vertex.

const swatch = (backend) => html("span.swatch", { style: paint(backend) });
const nameOf = (vertex) => (vertex.isPort ? vertex.op : `${vertex.index} ${vertex.op}`);

// A line with a title, a figure at its right and a note below. It is a button if it has something to do.
function row({ title, figure, note, click }) {
  return html(click ? "button.row" : "div.row", click && { click },
    html("span.title", {}, title),
    html("span.figure", {}, figure),
    note ? html("span.note", {}, note) : null);
}

// "12 CONV_2D, 3 ADD, …"
function tally(nodes, most = 2) {
  const groups = [...groupBy(nodes, (node) => node.op)].sort((a, b) => b[1].length - a[1].length);
  const counts = groups.slice(0, most).map(([op, members]) => `${members.length} ${op}`);
  return counts.join(", ") + (groups.length > most ? ", …" : "");
}

function summaryPanel(graph, events, explorer) {
  const group = (title, nodes, note) =>
    row({ title, note, figure: countOf(nodes.length, "node"), click: () => explorer.find(nodes) });
  const refusals = graph.nodes.flatMap((node) =>
    Object.entries(node.declined).map(([backend, reason]) => ({ node, backend, reason })));
  const reasons = [...groupBy(refusals, ({ backend, reason }) => JSON.stringify([backend, reason])).values()];
  return [
    section("Events", events, ({ backend, kind, message }) =>
      row({ title: [swatch(backend), backend], figure: kind.replaceAll("_", " "), note: message }), 5),
    section("Backends", [...groupBy(graph.nodes, (node) => node.backend)], ([backend, nodes]) =>
      group([swatch(backend), backend], nodes, tally(nodes))),
    section("Reasons to decline", reasons.sort((a, b) => b.length - a.length), (same) =>
      group([swatch(same[0].backend), same[0].backend], same.map(({ node }) => node), same[0].reason), 8),
    section("Partitions", [...graph.partitions.entries()], ([index, partition]) => {
      const nodes = partition.nodes.map((node) => graph.nodes[node]);
      const title = [swatch(partition.backend), `${index} ${partition.backend}`];
      return group(title, nodes, tally(nodes) + (partition.dynamic ? " · shapes depend on data" : ""));
    }, 30),
  ];
}

// `findings` are sections that come first.
function vertexPanel(graph, vertex, findings, explorer) {
  const goTo = (other) => other && (() => explorer.goTo(graph, other));
  const operand = (index, writer) => {
    const tensor = graph.tensors[index];
    if (tensor === undefined) return row({ title: muted("omitted") });
    const figure = writer ? `from ${writer.index ?? writer.op}` : tensor.constant ? "constant" : "";
    return row({ title: typeAndShape(tensor), figure, note: tensor.name, click: goTo(writer) });
  };
  const partition = graph.partitions[vertex.partition];
  return [
    html("h3", {}, nameOf(vertex)),
    !vertex.isPort && row({
      title: [swatch(vertex.backend), vertex.backend],
      figure: partition ? `partition ${vertex.partition}` : "evaluated ahead of time",
      click: partition && (() => explorer.find(partition.nodes.map((node) => graph.nodes[node]), vertex)),
    }),
    findings,
    section("Declined by", Object.entries(vertex.declined), ([backend, reason]) =>
      row({ title: [swatch(backend), backend], note: reason })),
    section("Inputs", vertex.inputs, (index) => operand(index, graph.writers.get(index))),
    section("Outputs", vertex.outputs, (index) => operand(index)),
    section("Read by", vertex.readers, (reader) =>
      row({ title: [swatch(reader.backend), nameOf(reader)], click: goTo(reader) })),
  ];
}

function helpPanel() {
  const hint = (title, note) => row({ title, note });
  return [
    html("h3", {}, "Choose a node"),
    hint("Colour", "The backend that runs it. A dashed node was evaluated ahead of time."),
    hint("Dot", "The backend of that colour declined it."),
    hint("Strip", "Every node, in the file's order. Click to go there."),
    hint("Search", "A node's number, or words from an operator, tensor, backend or reason. Enter goes to the next."),
    hint("Move", "Scroll or drag. Hold Ctrl and scroll to zoom."),
  ];
}

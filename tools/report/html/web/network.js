// A plan's subgraphs as vertices that know their neighbours, and the colour of each backend.

const HUES = new Map([["cpu", 214], ["reference", 38]]);
const SPARE_HUES = [272, 194, 302, 242, 52]; // none is near green or red, which mean "passed" and "failed"

// The style that gives an element the colour of a backend. Folded nodes and the graph's ports are grey.
function paint(backend) {
  if (backend === undefined || backend === "constant") return "--hue: 220; --saturation: 6%";
  if (!HUES.has(backend)) HUES.set(backend, SPARE_HUES[(HUES.size - 2) % SPARE_HUES.length]);
  return `--hue: ${HUES.get(backend)}; --saturation: 72%`;
}

const typeAndShape = (tensor) => `${tensor.type}[${tensor.shape?.join(", ") ?? "?"}]`;

// A vertex is a node of the plan, or a port: an input or output of the subgraph. They come in an order that can run.
function connect(graph) {
  const port = (op, inputs, outputs) => ({ op, inputs, outputs, isPort: true, declined: {} });
  const nodes = graph.nodes.map((node) => ({ ...node }));
  const vertices = [
    ...graph.inputs.map((tensor, position) => port(`input ${position}`, [], [tensor])),
    ...nodes,
    ...graph.outputs.map((tensor, position) => port(`output ${position}`, [tensor], [])),
  ];
  const writers = new Map();
  for (const vertex of vertices) {
    vertex.sources = [...new Set(vertex.inputs.map((tensor) => writers.get(tensor)))].filter(Boolean);
    vertex.readers = [];
    vertex.tensor = graph.tensors[vertex.outputs[0] ?? (vertex.isPort ? vertex.inputs[0] : -1)];
    for (const source of vertex.sources) source.readers.push(vertex);
    for (const tensor of vertex.outputs) writers.set(tensor, vertex);
  }
  return { ...graph, nodes, vertices, writers };
}

function subgraphsOf(plan) {
  const name = plan.subgraph > 0 ? plan.signature : "main";
  return [{ ...plan, index: plan.subgraph, name }, ...plan.subgraphs].map(connect);
}

// The facts that say which signature a report covers, if it leaves out any.
function signatureFacts({ signature, other_signatures: others }) {
  if (others.length === 0) return [];
  return [signature === null ? "only the main graph" : `only signature ${signature}`, `not ${others.join(", ")}`];
}

// What a search looks through.
function searchText(graph, vertex) {
  const tensors = [...vertex.inputs, ...vertex.outputs].map((tensor) => graph.tensors[tensor]?.name);
  const output = vertex.tensor && typeAndShape(vertex.tensor);
  return [vertex.op, vertex.backend, output, ...tensors, ...Object.values(vertex.declined)].join(" ");
}

// A plan to explore: the summary, the graph and the chosen vertex side by side, under a strip of all the nodes.

// The strip's picture is one unit wide for each node and one high, however many pixels that is.
const stripPicture = (selector, graph, ...children) =>
  svg(selector, { viewBox: `0 0 ${graph.nodes.length} 1`, preserveAspectRatio: "none" }, children);

// A bar for each node, in the colour of its backend.
function bars(nodes, heightOf = () => 1, width = 1) {
  return [...groupBy(nodes, (node) => node.backend)].map(([backend, members]) => {
    const outlines = members.map((node) => `M${node.index + (1 - width) / 2} 1h${width}v${-heightOf(node)}h${-width}z`);
    return svg("path.bar", { d: outlines.join(""), style: paint(backend) });
  });
}

// A line for each node, which is seen even where a node is narrower than a pixel.
const marks = (selector, nodes, heightOf = () => 1) =>
  svg(selector, { d: nodes.map((node) => `M${node.index + 0.5} 1v${-heightOf(node)}`).join("") });

class Explorer {
  #graph = null;
  #view = null;
  #views = new Map();
  #chosen = null;
  #matches = null; // a list of vertices, or null if nothing is sought
  #events;
  #additions;

  #summary = html("aside.summary");
  #details = html("aside.details");
  #stage = html("div.stage");
  #strip = html("div.strip", {
    click: (event) => this.goTo(this.#graph, this.#nodeAt(event)),
    pointermove: (event) => this.#describe(this.#nodeAt(event)),
  });
  #overlay;
  #status = html("span.status", { role: "status" });
  #subgraphs;
  #search = searchBox("Search nodes", {
    input: () => this.#searchFor(this.#search.value.trim()),
    keydown: (event) => event.key === "Enter" && this.#step(event.shiftKey ? -1 : 1),
  });

  // Each of `additions` gives more to show: `chart(graph)` in the strip, `summary(graph)` and `findings(vertex)` in
  // the panels, and `caption(node)` under the pointer.
  constructor(graphs, events, additions = {}) {
    this.#events = events;
    this.#additions = additions;
    this.#subgraphs = html("select", {
      "aria-label": "Subgraph",
      change: () => this.open(graphs[this.#subgraphs.selectedIndex]),
    }, graphs.map((graph) => html("option", { value: graph.index }, `subgraph ${graph.index}: ${graph.name}`)));
    const tool = (label, text, click) => html("button.tool", { title: label, "aria-label": label, click }, text);
    const toolbar = html("div.toolbar", {},
      graphs.length > 1 && this.#subgraphs,
      this.#search,
      tool("Previous", "↑", () => this.#step(-1)),
      tool("Next", "↓", () => this.#step(1)),
      this.#status,
      tool("Zoom out", "−", () => this.#view.zoom(1 / 1.5)),
      tool("Zoom in", "+", () => this.#view.zoom(1.5)),
      tool("Fit", "Fit", () => this.#view.fit()));
    const centre = html("div.centre", {}, toolbar, this.#stage);
    this.parts = [this.#strip, html("main", {}, this.#summary, centre, this.#details)];
    document.addEventListener("keydown", (event) => event.key === "Escape" && this.find(null));
  }

  open(graph) {
    if (graph === this.#graph) return;
    if (!this.#views.has(graph)) this.#views.set(graph, new GraphView(graph, (vertex) => this.#choose(vertex)));
    this.#graph = graph;
    this.#view = this.#views.get(graph);
    this.#subgraphs.value = graph.index;
    this.#overlay = stripPicture("svg.overlay", graph);
    const ribbon = stripPicture("svg.ribbon", graph, bars(graph.nodes));
    fill(this.#strip, this.#additions.chart?.(graph), ribbon, this.#overlay);
    const events = this.#events.filter((event) => event.subgraph === graph.index);
    fill(this.#summary, this.#additions.summary?.(graph), summaryPanel(graph, events, this));
    fill(this.#stage, this.#view.element);
    this.#chosen = null;
    this.find(null);
    if (graph.vertices.length > 0) this.#view.reveal(graph.vertices[0]);
  }

  goTo(graph, vertex) {
    if (vertex === undefined) return;
    this.open(graph);
    this.#choose(vertex);
    this.#view.reveal(vertex);
  }

  // Picks out these vertices of the open subgraph, and goes to one. Null picks out none.
  find(vertices, first = vertices?.[0]) {
    this.#search.value = "";
    this.#pickOut(vertices, first);
  }

  #pickOut(vertices, first = vertices?.[0]) {
    this.#matches = vertices;
    this.#view.highlight(vertices && new Set(vertices));
    if (first) this.goTo(this.#graph, first);
    else this.#choose(this.#chosen);
  }

  #searchFor(query) {
    const graph = this.#graph;
    if (query === "") return this.#pickOut(null);
    if (/^\d+$/.test(query) && graph.nodes[Number(query)]) return this.#pickOut([graph.nodes[Number(query)]]);
    const matches = matcher(query);
    this.#pickOut(graph.vertices.filter((vertex) => matches(searchText(graph, vertex))));
  }

  // Through the matches, or through all the nodes if nothing is sought.
  #step(direction) {
    const vertices = this.#matches ?? this.#graph.nodes;
    const at = vertices.indexOf(this.#chosen);
    this.goTo(this.#graph, vertices.at(at < 0 ? Math.min(direction, 0) : (at + direction) % vertices.length));
  }

  #choose(vertex) {
    this.#chosen = vertex;
    this.#view.select(vertex);
    const panel = vertex ? vertexPanel(this.#graph, vertex, this.#additions.findings?.(vertex), this) : helpPanel();
    fill(this.#details, panel).scrollTop = 0;
    const nodesOf = (vertices) => vertices.filter((each) => each && !each.isPort);
    fill(this.#overlay, marks("path.match", nodesOf(this.#matches ?? [])), marks("path.cursor", nodesOf([vertex])));
    if (this.#matches === null) return fill(this.#status);
    const position = this.#matches.indexOf(vertex) + 1;
    const total = number(this.#matches.length);
    fill(this.#status, position > 0 ? `${number(position)} of ${total}` : `${total} found`,
      html("button.clear", { click: () => this.find(null) }, "Clear"));
  }

  #nodeAt(event) {
    const { left, width } = this.#overlay.getBoundingClientRect();
    const { nodes } = this.#graph;
    return nodes[clamp(Math.floor(((event.clientX - left) / width) * nodes.length), 0, nodes.length - 1)];
  }

  #describe(node) {
    if (node === undefined) return;
    this.#strip.title = printable(`${nameOf(node)} on ${node.backend}${this.#additions.caption?.(node) ?? ""}`);
  }
}

// The drawing of one subgraph. It scrolls as any element does, pans by dragging, and zooms about the pointer.

const READABLE_SCALE = 0.4; // below it, boxes have no text
const LARGEST_SCALE = 2.5;

function shorten(text, length) {
  const characters = [...printable(text)];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

function drawVertex(vertex, select) {
  const { width, height } = BOX;
  const [left, right] = [-width / 2, width / 2];
  const attributes = { transform: `translate(${vertex.x} ${vertex.y})`, style: paint(vertex.backend), click: select };
  const box = svg(vertex.isPort ? "g.vertex.port" : "g.vertex.node", attributes,
    svg("rect", { x: left, y: -height / 2, width, height, rx: vertex.isPort ? 16 : 6 }),
    svg("text.op", { x: left + 10, y: -4 }, shorten(vertex.op, 20)),
    !vertex.isPort && svg("text.index", { x: right - 8, y: -4 }, vertex.index),
    vertex.tensor && svg("text", { x: left + 10, y: 12 }, shorten(typeAndShape(vertex.tensor), 28)),
    Object.keys(vertex.declined).map((backend, position) =>
      svg("circle.refusal", { cx: right - 3 - 11 * position, cy: -height / 2, r: 4.5, style: paint(backend) })));
  box.classList.toggle("folded", vertex.backend === "constant");
  box.classList.toggle("culprit", vertex.culprit !== undefined);
  return box;
}

function drawEdge({ from, to, via }) {
  const half = BOX.height / 2;
  let [x, y] = [from.x, from.y + half];
  let path = `M${x} ${y}`;
  const beside = from.x - (BOX.width + GAP) / 2; // where an edge without a lane runs
  for (const next of [...(via ?? [{ x: beside, y: from.y + ROW_PITCH }, { x: beside, y: to.y - ROW_PITCH }]), to]) {
    const top = next.y - half;
    path += `C${x} ${(y + top) / 2} ${next.x} ${(y + top) / 2} ${next.x} ${top}`;
    [x, y] = [next.x, next.y + half];
    path += next === to ? "m-3 -5l3 5l3 -5" : `V${y}`;
  }
  return svg(via ? "path.edge" : "path.edge.far", { d: path });
}

// The faint edges lie beneath the others.
const farFirst = (a, b) => Boolean(a.via) - Boolean(b.via);

class GraphView {
  #scale = 1;
  #boxes;
  #edges;
  #size;
  #picture;

  constructor(graph, onSelect) {
    const { edges, width, height } = layOut(graph.vertices);
    this.#size = { width, height };
    this.#edges = new Map(edges.sort(farFirst).map((edge) => [edge, drawEdge(edge)]));
    this.#boxes = new Map(graph.vertices.map((vertex) => [vertex, drawVertex(vertex, () => onSelect(vertex))]));
    this.#picture = svg("svg", { viewBox: `0 0 ${width} ${height}`, width, height },
      [...this.#edges.values()], [...this.#boxes.values()]);
    this.element = html("div.graph", {
      tabindex: 0,
      "aria-label": "Graph",
      wheel: (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 100), { x: event.clientX, y: event.clientY });
      },
      pointermove: (event) => {
        if (event.buttons !== 1 || event.pointerType !== "mouse") return;
        this.element.scrollBy(-event.movementX, -event.movementY);
      },
    }, this.#picture);
  }

  // Keeps in place what lies under `anchor`, a point of the window.
  zoom(factor, anchor = this.#centre()) {
    const { left, top } = this.#picture.getBoundingClientRect();
    const point = { x: (anchor.x - left) / this.#scale, y: (anchor.y - top) / this.#scale };
    this.#setScale(this.#scale * factor);
    this.#bring(point, anchor);
  }

  fit() {
    this.#setScale(0);
  }

  reveal(vertex) {
    if (this.#scale < READABLE_SCALE) this.#setScale(1);
    this.#bring(vertex, this.#centre());
  }

  select(chosen) {
    for (const [vertex, box] of this.#boxes) box.classList.toggle("selected", vertex === chosen);
    for (const [{ from, to }, path] of this.#edges) path.classList.toggle("selected", from === chosen || to === chosen);
  }

  // Fades every vertex that is not in the set, or none if there is no set.
  highlight(matches) {
    for (const [vertex, box] of this.#boxes) box.classList.toggle("faded", matches !== null && !matches.has(vertex));
  }

  #centre() {
    const { left, top } = this.element.getBoundingClientRect();
    return { x: left + this.element.clientWidth / 2, y: top + this.element.clientHeight / 2 };
  }

  #bring(point, anchor) {
    const { left, top } = this.#picture.getBoundingClientRect();
    this.element.scrollBy(left + point.x * this.#scale - anchor.x, top + point.y * this.#scale - anchor.y);
  }

  #setScale(scale) {
    const { width, height } = this.#size;
    const whole = Math.min(this.element.clientWidth / width, this.element.clientHeight / height, 1);
    this.#scale = clamp(scale, whole, LARGEST_SCALE);
    this.#picture.setAttribute("width", width * this.#scale);
    this.#picture.setAttribute("height", height * this.#scale);
    this.#picture.classList.toggle("distant", this.#scale < READABLE_SCALE);
  }
}

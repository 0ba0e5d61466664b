// Places a graph in rows from top to bottom. An edge that skips rows gets a lane in each, so that it crosses no box.

const BOX = { width: 184, height: 42 };
const ROW_PITCH = 68;
const GAP = 16;
const MARGIN = 40;
const LONGEST_LANE = 128; // in rows. A longer edge has none, which keeps the work linear
const SWEEPS = 4;

// How firmly a slot keeps its place and draws its neighbours. Folded weights give way, so the trunk stays straight.
const WEIGHT = { box: 1, lane: 0.1, folded: 0.001 };

// A vertex goes below its sources; one that has more edges out than in then sinks to just above its first reader.
function assignRows(vertices) {
  for (const vertex of vertices) vertex.row = vertex.sources.reduce((row, source) => Math.max(row, source.row + 1), 0);
  for (const vertex of [...vertices].reverse()) {
    const sinks = vertex.backend === "constant" || vertex.readers.length > vertex.sources.length;
    if (!sinks || vertex.readers.length === 0) continue;
    vertex.row = vertex.readers.reduce((row, reader) => Math.min(row, reader.row - 1), Infinity);
  }
}

// Fills rows with slots, for boxes and lanes. The edges that leave a vertex share one lane.
function makeSlots(vertices) {
  const rows = [];
  const slot = (row, kind) => {
    const made = { width: kind === "lane" ? 0 : BOX.width, weight: WEIGHT[kind], x: 0, above: [], below: [] };
    (rows[row] ??= []).push(made);
    return made;
  };
  const link = (upper, lower) => {
    upper.below.push(lower);
    lower.above.push(upper);
    return lower;
  };
  const kindOf = (vertex) => (vertex.backend === "constant" && vertex.sources.length === 0 ? "folded" : "box");
  const boxes = new Map(vertices.map((vertex) => [vertex, slot(vertex.row, kindOf(vertex))]));
  const edges = vertices.flatMap((from) => {
    const lane = [boxes.get(from)];
    return from.readers.map((to) => {
      const span = to.row - from.row;
      if (span > LONGEST_LANE) return { from, to, via: null };
      while (lane.length < span) lane.push(link(lane.at(-1), slot(from.row + lane.length, "lane")));
      link(lane[span - 1], boxes.get(to));
      return { from, to, via: lane.slice(1, span) };
    });
  });
  return { rows: rows.filter(Boolean), boxes, edges };
}

// Moves each slot as near the mean of its neighbours on one side as overlaps allow: slots that collide form a block,
// which lies at the mean of their wishes.
function settle(row, side) {
  for (const slot of row) {
    const total = (valueOf) => slot[side].reduce((sum, other) => sum + other.weight * valueOf(other), 0);
    if (slot[side].length > 0) slot.x = total((other) => other.x) / total(() => 1);
  }
  row.sort((a, b) => a.x - b.x);
  const blocks = [];
  const shiftOf = (block) => block.sum / block.weight;
  let packed = 0;
  for (const slot of row) {
    slot.packed = packed + slot.width / 2;
    packed += slot.width + GAP;
    const block = { size: 1, weight: slot.weight, sum: slot.weight * (slot.x - slot.packed) };
    while (blocks.length > 0 && shiftOf(blocks.at(-1)) > shiftOf(block)) {
      for (const [key, value] of Object.entries(blocks.pop())) block[key] += value;
    }
    blocks.push(block);
  }
  const shifts = blocks.flatMap((block) => Array(block.size).fill(shiftOf(block)));
  row.forEach((slot, position) => (slot.x = slot.packed + shifts[position]));
}

// Gives each vertex the `x` and `y` of its centre. An edge passes the rows between its ends at the slots in `via`.
function layOut(vertices) {
  assignRows(vertices);
  const { rows, boxes, edges } = makeSlots(vertices);
  const upwards = [...rows].reverse();
  for (let sweep = 0; sweep < SWEEPS; ++sweep) {
    for (const row of rows) settle(row, "above");
    for (const row of upwards) settle(row, "below");
  }
  const left = rows.reduce((least, row) => Math.min(least, row[0].x - row[0].width / 2), Infinity) - MARGIN;
  let width = MARGIN;
  for (const [position, row] of rows.entries()) {
    for (const slot of row) {
      slot.x = Math.round(slot.x - left);
      slot.y = MARGIN + BOX.height / 2 + position * ROW_PITCH;
      width = Math.max(width, slot.x + slot.width / 2 + MARGIN);
    }
  }
  for (const [vertex, { x, y }] of boxes) Object.assign(vertex, { x, y });
  return { edges, width, height: 2 * MARGIN + rows.length * ROW_PITCH };
}

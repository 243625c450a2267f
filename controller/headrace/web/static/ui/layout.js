// Places a graph's nodes from left to right, with dagre.
import { Graph, layout } from "../vendor/dagre.js";

export const NODE = { width: 196, height: 50 };

function curve(points) {
  const bend = (from, to) => `C${(from.x + to.x) / 2},${from.y} ${(from.x + to.x) / 2},${to.y} ${to.x},${to.y}`;
  return `M${points[0].x},${points[0].y} ${points.slice(1).map((point, index) => bend(points[index], point)).join(" ")}`;
}

/** `{width, height, places, paths}`: each node's centre by its ID, and an SVG path for each edge. */
export function arrange(ids, edges) {
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 14, edgesep: 10, ranksep: 40, marginx: 20, marginy: 20 });
  for (const id of ids) graph.setNode(id, { ...NODE });
  for (const [from, to] of edges) graph.setEdge(from, to, {});
  layout(graph);
  const places = new Map(ids.map((id) => [id, graph.node(id)]));
  const paths = edges.map(([from, to]) => {
    const [start, end] = [places.get(from), places.get(to)];
    // Between its ends dagre gives a point in each gap and one in each column that the edge passes.
    const passed = graph.edge(from, to).points.slice(1, -1).filter((_, index) => index % 2);
    const lanes = passed.flatMap(({ x, y }) => [{ x: x - NODE.width / 2, y }, { x: x + NODE.width / 2, y }]);
    return curve([{ x: start.x + NODE.width / 2, y: start.y }, ...lanes, { x: end.x - NODE.width / 2 - 5, y: end.y }]);
  });
  const { width, height } = graph.graph();
  return { width, height, places, paths };
}

/** The node that an arrow key leads to: along an edge to the left and right if there is one, else the nearest. */
export function neighbour(places, edges, id, key) {
  const here = places.get(id);
  const [axis, sign] = { ArrowLeft: ["x", -1], ArrowRight: ["x", 1], ArrowUp: ["y", -1], ArrowDown: ["y", 1] }[key];
  const ahead = [...places].filter(([, place]) => (place[axis] - here[axis]) * sign > 0);
  const joined = new Set(edges.filter((edge) => edge.includes(id)).flat());
  const linked = axis === "x" ? ahead.filter(([other]) => joined.has(other)) : [];
  const distance = ([, place]) => Math.hypot(place.x - here.x, place.y - here.y);
  return (linked.length ? linked : ahead).sort((a, b) => distance(a) - distance(b))[0]?.[0];
}

// The parts of a DagRun or a Backfill. Each leads to its own run, and so to its logs.
import { count } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { go } from "../../lib/route.js";
import { Graph } from "../../ui/graph.js";
import { Badge, Counts } from "../../ui/state.js";
import { Table } from "../../ui/table.js";
import { Link } from "../links.js";

const targetOf = ({ run, product, name }) => run ?? (product ? `product/${name}` : null);

const COLUMNS = {
  Phase: (node) => html`<${Badge} state=${node.phase} />`,
  Name: ["short", (node) => (targetOf(node) ? html`<${Link} class="main" to=${targetOf(node)}>${node.name}<//>` : node.name)],
  Message: ["fill", (node) => html`<span title=${node.message}>${node.message}</span>`],
};

export function Nodes({ run, nodes, nodeCount }) {
  const edges = nodes.flatMap(({ name, after }) => after.map((from) => [from, name]));
  const drawable = nodes.length === nodeCount && edges.length > 0 && edges.length <= 3 * nodes.length;
  function pick(name) {
    const { run } = nodes.find((node) => node.name === name);
    if (run) go({ run });
  }
  return html`
    <${Counts} counts=${run.counts} />
    <div class="card">
      ${drawable && html`<${Graph} label="The run's nodes" edges=${edges} onPick=${pick}
        nodes=${nodes.map(({ name, phase, product }) => ({ id: name, name, state: phase, type: product ? "Product" : "Model" }))} />`}
      <${Table} label="Nodes" columns=${COLUMNS} rows=${nodes} identify=${(node) => node.run ?? node.name} />
    </div>
    ${nodes.length < nodeCount && html`<small>Showing ${nodes.length} of ${count(nodeCount)}, those that failed or are in progress first.</small>`}
  `;
}

// A run of exactly the nodes and edges that are put on the canvas.
import { post } from "../../lib/api.js";
import { html, useEffect, useState } from "../../lib/html.js";
import { useLive } from "../../lib/live.js";
import { route } from "../../lib/route.js";
import { signal } from "../../lib/signal.js";
import { Button } from "../../ui/button.js";
import { Check, Choice, Select } from "../../ui/fields.js";
import { Graph } from "../../ui/graph.js";
import { Icon } from "../../ui/icon.js";
import { Empty } from "../../ui/notice.js";
import { notify } from "../../ui/toast.js";
import { drawn, idOf } from "../lineage.js";
import { Frame, MODES } from "./frame.js";
import { Picker } from "./picker.js";

// The nodes of the canvas that began with each asset, `{id, after, mode, goOn}`. They outlive the tab.
const canvases = signal({});
const nameOf = (id) => id.split("/")[1];
const union = (a, b) => [...new Set([...a, ...b])];

function manifestOf({ id, after, mode, goOn }) {
  const [kind, name] = id.split("/");
  return { [kind]: name, after: after.length ? after.map(nameOf) : undefined, mode: mode || undefined, onFailure: goOn ? "Continue" : undefined };
}

/** A Job and the Jobs around it, as nodes with the edges of lineage. */
async function withDependencies(name, upstream, downstream) {
  const { nodes, edges, total } = await post("plan", { select: [`${upstream ? "+" : ""}${name}${downstream ? "+" : ""}`] });
  if (nodes.length < total) throw new Error(`That is ${total} nodes, too many to edit here. Use a dynamic run, or: headrace ls --static`);
  return nodes.map(({ id }) => ({ id, after: edges.filter(({ target }) => target === id).map(({ source }) => source) }));
}

function merged(nodes, added) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  for (const { id, after } of added) byId.set(id, { id, ...byId.get(id), after: union(byId.get(id)?.after ?? [], after) });
  return [...byId.values()];
}

function Inspector({ node, others, onChange, onRemove }) {
  const free = others.filter((id) => !node.after.includes(id));
  return html`
    <section class="inspector stack" aria-label="Node ${nameOf(node.id)}">
      <div class="inline">
        <h3 class="clipped">${nameOf(node.id)}</h3>
        <span class="spacer" />
        <${Button} icon="trash" look="quiet" label="Remove the node" onClick=${onRemove} />
      </div>
      ${node.id.startsWith("job/") && html`<${Choice} label="Mode" value=${node.mode} options=${MODES} onChange=${(mode) => onChange({ mode })} />`}
      <${Check} label="Stop the run if it fails" value=${!node.goOn} onChange=${(stop) => onChange({ goOn: !stop })} />
      <${Select} label="Runs after" value="" onChange=${(id) => id && onChange({ after: [...node.after, id] })}
        options=${{ "": "Connect a node", ...Object.fromEntries(free.map((id) => [id, nameOf(id)])) }} />
      <div class="row">
        ${node.after.map(
          (id) => html`
            <span class="tag chosen" key=${id}>
              ${nameOf(id)}
              <button class="plain" aria-label="Disconnect ${nameOf(id)}" onClick=${() => onChange({ after: node.after.filter((other) => other !== id) })}><${Icon} name="x" /></button>
            </span>
          `,
        )}
      </div>
    </section>
  `;
}

export function Static({ asset }) {
  const key = `${route.use().namespace} ${asset && idOf(asset)}`;
  const preselected = asset ? [{ id: idOf(asset), after: [] }] : [];
  const nodes = canvases.use()[key] ?? preselected;
  const [around, setAround] = useState({});
  const [pickedId, setPicked] = useState();
  const [known, setKnown] = useState({});
  const graph = { nodes: nodes.map(manifestOf) };
  const plan = useLive(nodes.length && "plan", {}, graph);
  useEffect(() => {
    if (plan.data) setKnown(Object.fromEntries(drawn(plan.data).nodes.map((node) => [node.id, node]))); // kept while it has a cycle
  }, [plan.data]);

  const save = (next) => canvases.set({ ...canvases.get(), [key]: next });
  const update = (id, change) => save(nodes.map((node) => (node.id === id ? { ...node, ...change(node) } : node)));
  const without = (id) => (node) => ({ ...node, after: node.after.filter((other) => other !== id) });
  async function add(option) {
    const alone = option.kind !== "Job" || !(around.up || around.down);
    const added = alone ? [{ id: idOf(option), after: [] }] : await withDependencies(option.name, around.up, around.down);
    save(merged(canvases.get()[key] ?? preselected, added));
    setPicked(idOf(option));
  }

  const picked = nodes.find(({ id }) => id === pickedId) ?? nodes[0];
  const shown = nodes.map(({ id, goOn }) => {
    const node = { id, name: nameOf(id), state: "New", note: "", ...known[id] };
    return { ...node, note: goOn ? `${node.note}, may fail` : node.note };
  });
  const canvas = picked
    ? html`<div class="editor">
        <${Graph} label="The run's canvas" nodes=${shown} edges=${nodes.flatMap(({ id, after }) => after.map((from) => [from, id]))}
          current=${picked.id} onPick=${setPicked} onDisconnect=${(from, to) => update(to, without(from))}
          onConnect=${(from, to) => update(to, ({ after }) => ({ after: union(after, [from]) }))} />
        <${Inspector} node=${picked} others=${nodes.map(({ id }) => id).filter((id) => id !== picked.id)}
          onChange=${(changes) => update(picked.id, () => changes)}
          onRemove=${() => save(nodes.filter((node) => node !== picked).map(without(picked.id)))} />
      </div>`
    : html`<${Empty} icon="workflow">Add a Job or a product.<//>`;
  return html`
    <${Frame} graph=${graph} plan=${plan} canvas=${canvas} name=${picked && nameOf(nodes[0].id)}>
      <${Picker} label="Add a node" onPick=${(option) => add(option).catch(({ message }) => notify(message, { failed: true }))} />
      <div class="pairs">
        <${Check} label="With its upstream" value=${around.up} onChange=${(up) => setAround({ ...around, up })} />
        <${Check} label="With its downstream" value=${around.down} onChange=${(down) => setAround({ ...around, down })} />
      </div>
      <small>Drag from a node's handle to the node that comes next. Click an edge to remove it. Only these edges count.</small>
      <div><${Button} icon="rotate-ccw" disabled=${nodes === preselected} onClick=${() => save(null)}>Start over<//></div>
    <//>
  `;
}

// A graph of assets, coloured by state. Its nodes are buttons, so they work by keyboard and with a screen reader.
import { words } from "../lib/format.js";
import { classes, html, useMemo, useRef, useState } from "../lib/html.js";
import { TypeIcon } from "./icon.js";
import { arrange, neighbour, NODE } from "./layout.js";
import { StateIcon, tone } from "./state.js";
import { Viewport } from "./viewport.js";

/**
 * `nodes` are `{id, name, type, state, note}` and `edges` are `[from, to]`. With `onConnect`, an edge can be dragged
 * out of a node's handle, and a click on an edge calls `onDisconnect`.
 */
export function Graph({ label, nodes, edges, current, onPick, onConnect, onDisconnect }) {
  const ids = nodes.map((node) => node.id);
  const { width, height, places, paths } = useMemo(() => arrange(ids, edges), [JSON.stringify([ids, edges])]);
  const root = useRef();
  const [pointed, setPointed] = useState(null);
  const [draft, setDraft] = useState(null);
  const entry = places.has(current) ? current : ids[0];

  function step(event, id) {
    if (!event.key.startsWith("Arrow")) return;
    event.preventDefault();
    const next = neighbour(places, edges, id, event.key);
    if (next) root.current.querySelectorAll(".node")[ids.indexOf(next)].focus();
  }
  function pull(event, from) {
    if (!event.target.hasPointerCapture(event.pointerId)) return;
    const box = root.current.getBoundingClientRect();
    const scale = box.width / width;
    setDraft({ from, x: (event.clientX - box.x) / scale, y: (event.clientY - box.y) / scale });
  }
  function drop({ clientX, clientY }, from) {
    const to = document.elementFromPoint(clientX, clientY)?.closest(".node")?.dataset.id;
    setDraft(null);
    if (to && to !== from) onConnect(from, to);
  }

  const edge = ([from, to], index) => html`
    <g key="${from} ${to}" class=${classes("edge", [from, to].includes(pointed ?? current) && "near")}>
      <path d=${paths[index]} />
      ${onDisconnect &&
      html`<path class="removable" d=${paths[index]} onClick=${() => onDisconnect(from, to)}><title>Disconnect</title></path>`}
    </g>
  `;
  const node = ({ id, name, type, state, note }) => {
    const { x, y } = places.get(id);
    const box = { left: x - NODE.width / 2, top: y - NODE.height / 2, ...NODE };
    return html`
      <button type="button" key=${id} data-id=${id} class="node ${tone(state)} ${type}" title=${name}
        style=${Object.fromEntries(Object.entries(box).map(([side, size]) => [side, `${size}px`]))}
        tabindex=${id === entry ? 0 : -1} aria-current=${id === current} onClick=${() => onPick?.(id)}
        onKeyDown=${(event) => step(event, id)} onPointerEnter=${() => setPointed(id)} onPointerLeave=${() => setPointed(null)}>
        <${TypeIcon} type=${type} />
        <strong>${name}</strong>
        <small><${StateIcon} state=${state} /><span>${note ?? words(state)}</span></small>
        ${onConnect &&
        html`<span class="handle" title="Drag to the node that comes next"
          onPointerDown=${(event) => event.target.setPointerCapture(event.pointerId)}
          onPointerMove=${(event) => pull(event, id)} onPointerUp=${(event) => drop(event, id)} />`}
      </button>
    `;
  };
  const source = draft && places.get(draft.from);

  return html`
    <${Viewport} width=${width} height=${height} anchor=${places.get(current)}>
      <div class="graph" ref=${root} role="group" aria-label=${label}>
        <svg width=${width} height=${height} aria-hidden="true">
          <marker id="arrow" viewBox="0 0 6 6" refX="1" refY="3" markerWidth="6" markerHeight="6" markerUnits="userSpaceOnUse">
            <path d="M0,0 L6,3 L0,6 z" />
          </marker>
          ${edges.map(edge)}
          ${source && html`<g class="edge near"><path d="M${source.x + NODE.width / 2},${source.y} L${draft.x},${draft.y}" /></g>`}
        </svg>
        ${nodes.map(node)}
      </div>
    <//>
  `;
}

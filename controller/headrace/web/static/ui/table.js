import { classes, html } from "../lib/html.js";

const STEPS = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 };

/** A click on a row follows its `a.main`, and the arrow keys move between those links. */
function click({ target }) {
  if (!target.closest("a, button, input, label") && getSelection().isCollapsed) {
    target.closest("tr")?.querySelector("a.main")?.click();
  }
}

function move(event) {
  const step = STEPS[event.key];
  if (!step || event.ctrlKey || event.metaKey || event.altKey) return;
  const row = event.target.closest("tr");
  (step > 0 ? row.nextElementSibling : row.previousElementSibling)?.querySelector("a.main")?.focus();
  event.preventDefault();
}

/** `columns` maps each heading to a function of the row, or to `[class, function]`. */
export function Table({ label, columns, rows, current, stale, identify = (row) => `${row.kind}/${row.name}` }) {
  const all = Object.entries(columns).map(([title, cell]) => (Array.isArray(cell) ? [title, ...cell] : [title, null, cell]));
  return html`
    <table class="rows" aria-label=${label} aria-busy=${stale}>
      <thead>
        <tr>${all.map(([title, look]) => html`<th scope="col" class=${look}>${title}</th>`)}</tr>
      </thead>
      <tbody onClick=${click} onKeyDown=${move}>
        ${rows.map(
          (row) => html`
            <tr key=${identify(row)} class=${classes(current?.(row) && "current")}>
              ${all.map(([, look, cell]) => html`<td class=${look}>${cell(row)}</td>`)}
            </tr>
          `,
        )}
      </tbody>
    </table>
  `;
}

/** Names and their values. Those with no value are left out. */
export const Facts = ({ facts, look = "facts" }) => html`
  <dl class=${look}>
    ${Object.entries(facts).map(([name, value]) => value && html`<div key=${name}><dt>${name}</dt><dd>${value}</dd></div>`)}
  </dl>
`;

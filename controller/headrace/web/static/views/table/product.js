// The Table tab of a product: its freshness, and who builds and reads it.
import { count, words } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Button } from "../../ui/button.js";
import { Facts } from "../../ui/table.js";
import { Ago } from "../../ui/time.js";
import { start } from "../actions.js";
import { managerInWords } from "../edit.js";
import { Link, Links } from "../links.js";

const listed = (fields, phrase) => fields && Object.entries(fields).map(phrase).join(", ");

export function Product({ product: { summary, spec } }) {
  const figures = {
    "Last refresh": html`<${Ago} time=${summary.lastRefreshTime} otherwise="Never" />`,
    Outdated: html`<${Ago} time=${summary.outdatedAt} otherwise=${summary.state === "Fresh" ? "Never" : "Now"} />`,
    "Waiting runs": count(summary.waiting),
  };
  const facts = {
    State: summary.message,
    "Built by": html`<${Link} to=${summary.source} />`,
    Consumers: summary.consumers.length ? html`<${Links} all=${summary.consumers} />` : "None",
    "Outdated after": listed(spec.outdatedAfter, ([unit, amount]) => `${amount} ${unit}`),
    "Starting at": listed(spec.outdatedStartingAt, ([field, value]) => `${words(field)} ${value}`),
    "Also outdated": spec.outdatedOnChange && "When a Job behind it changes",
    Outputs: spec.outputs && html`<${Links} all=${spec.outputs.map(({ job }) => `job/${job}`)} />`,
    "Managed by": summary.managedBy && managerInWords(summary.managedBy),
  };
  return html`
    <div class="overview">
      <div class="row">
        <p class="about prose">${summary.description}</p>
        <${Button} icon="play" look="primary" onClick=${() => start("DagRun", { nodes: [{ product: summary.name }] })}>Refresh if outdated<//>
      </div>
      <div class="measures"><${Facts} look="figures" facts=${figures} /></div>
      <${Facts} facts=${facts} />
    </div>
  `;
}

// The namespace's runs, with totals that filter them.
import { count, dateRange, exact, NONE } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { useLive } from "../lib/live.js";
import { adjust, route } from "../lib/route.js";
import { Button } from "../ui/button.js";
import { Check, Choice, DateRange, Pager } from "../ui/fields.js";
import { Icon } from "../ui/icon.js";
import { Empty, Pending } from "../ui/notice.js";
import { Badge, Counts, StateIcon } from "../ui/state.js";
import { Table } from "../ui/table.js";
import { Link } from "./links.js";

export const RUN_COLUMNS = {
  Phase: (run) => html`<span title=${run.message}><${Badge} state=${run.phase} /></span>`,
  Start: (run) => (run.startTime ? exact(run.startTime) : html`<span class="muted" title="Created">${exact(run.creationTime)}</span>`),
  Duration: ["number", (run) => run.duration ?? NONE],
  "Run ID": ["short", ({ kind, name }) => html`<${Link} class="main" to="${kind}/${name}" title=${name} />`],
  "Triggered by": ["short", (run) => run.triggeredBy ?? NONE],
  Logs: ["tight", ({ kind, name }) => html`
    <${Link} class="button quiet square" to="${kind}/${name}" aria-label="Logs of ${name}" tabindex="-1"><${Icon} name="scroll-text" /><//>`],
};

const { Phase, Start, Duration, Logs, ...names } = RUN_COLUMNS;
const COLUMNS = {
  Phase,
  Start,
  Duration,
  Dag: ["short", (run) => (run.dag ? html`<${Link} to="Dag/${run.dag}" />` : html`<span class="muted">${whatItIs(run)}</span>`)],
  ...names,
  Jobs: (run) => html`<${Counts} counts=${run.kind === "JobRun" ? { [run.phase]: 1 } : run.counts} />`,
  Assets: ["fill", ({ assets, assetCount }) => `${assetCount > 1 ? `${count(assetCount)}: ` : ""}${assets.join(", ")}`],
  Logs,
};

function whatItIs({ kind, action }) {
  return { DagRun: "One-off", Backfill: "Backfill" }[kind] ?? (action === "Run" ? "Single Job" : action);
}

function totalsAsOptions(totals = {}) {
  const caption = (text, total, state) => html`${state && html`<${StateIcon} state=${state} />`}${text} <strong>${count(total)}</strong>`;
  return {
    "": caption("All", totals.all),
    Success: caption("Successful", totals.successful, "Succeeded"),
    Failure: caption("Failed", totals.failed, "Failed"),
    InProgress: caption("In progress", totals.inProgress, totals.inProgress ? "Running" : "Pending"),
  };
}

export function PastRuns({ asset }) {
  const { from, to, mine, group, dag, chain, only, run } = route.use();
  const [offset, setOffset] = useState(0);
  const job = asset?.kind === "Job" && asset.name;
  const { data, error, stale } = useLive("runs", { ...dateRange(from, to), mine, group, dag, chain, involving: only && job, offset });
  function filter(changes) {
    setOffset(0);
    adjust(changes);
  }
  return html`
    <div class="toolbar">
      <${Choice} label="Outcome" value=${group} options=${totalsAsOptions(data?.totals)} onChange=${(group) => filter({ group })} />
      <${DateRange} from=${from} to=${to} onChange=${filter} />
      <${Check} label="Only mine" value=${mine} onChange=${(mine) => filter({ mine })} />
      ${job && html`<${Check} label="Only with ${job}" value=${only} onChange=${(only) => filter({ only })} />`}
      ${dag && html`<${Button} icon="x" onClick=${() => filter({ dag: null })}>Dag ${dag}<//>`}
      ${chain && html`<${Button} icon="x" onClick=${() => filter({ chain: null })}>Chain ${chain}<//>`}
      <span class="spacer" />
      ${data && html`<${Pager} page=${data.page} onChange=${setOffset} />`}
    </div>
    ${!data
      ? html`<${Pending} error=${error} />`
      : data.page.total
        ? html`<div class="scroller">
            <${Table} label="Past runs" columns=${COLUMNS} rows=${data.page.rows} stale=${stale} current=${(row) => run === `${row.kind}/${row.name}`} />
          </div>`
        : html`<${Empty} icon="rotate-ccw-clock">No run matches.<//>`}
  `;
}

// Starting and ending runs.
import { post } from "../lib/api.js";
import { html, useState } from "../lib/html.js";
import { go, toRun } from "../lib/route.js";
import { Dialog, show } from "../ui/dialog.js";
import { Text } from "../ui/fields.js";

function follow(run) {
  go(toRun(run.kind, run.name));
}

export const start = async (kind, spec) => follow(await post(`runs/${kind}`, spec));
export const retry = async (run) => follow(await post(`runs/${run}/retry`));

export const confirmCancel = (run) =>
  show(html`
    <${Dialog} title="Cancel ${run.split("/")[1]}?" action="Cancel the run" dismiss="Keep it" look="danger"
      onSubmit=${() => post(`runs/${run}/cancel`)}>
      <p>Its pods are stopped, and it starts nothing new.</p>
    <//>
  `);

function StartJob({ job, title, spec, children }) {
  const [params, setParams] = useState({});
  const [reason, setReason] = useState("");
  const given = Object.keys(params).length ? params : null;
  return html`
    <${Dialog} title=${title} action="Run" onSubmit=${() => start("JobRun", { job: job.summary.name, ...spec, params: given, reason: reason || null })}>
      <p>${children}</p>
      ${(job.spec.params ?? []).map(
        ({ name, description, default: usual }) => html`
          <${Text} label=${name} hint=${description} value=${params[name] ?? usual} required=${usual == null}
            onChange=${(value) => setParams({ ...params, [name]: value })} />
        `,
      )}
      <${Text} label="Reason (optional)" value=${reason} onChange=${setReason} />
    <//>
  `;
}

/** Asks first, with a field for each of the Job's params. */
export const confirmJobRun = (job, title, text, spec) => show(html`<${StartJob} job=${job} title=${title} spec=${spec}>${text}<//>`);

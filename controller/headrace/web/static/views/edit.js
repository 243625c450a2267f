// A dialog that changes a definition in two steps: a form, then the YAML, to commit or to apply.
import { post } from "../lib/api.js";
import { html, useState } from "../lib/html.js";
import { Button, copy } from "../ui/button.js";
import { Dialog, show, STAY } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";
import { notify } from "../ui/toast.js";

const DONE = { Create: "Created", Update: "Updated", Delete: "Deleted" };

export const managerInWords = ({ tool, name }) => (name ? `${tool} (${name})` : tool);

/** The part of a change that says which version of which definition it is for. */
export const versionOf = ({ summary: { kind, name }, uid, generation }) => ({ kind, name, uid, generation });

function download(name, text) {
  const url = URL.createObjectURL(new Blob([text], { type: "application/yaml" }));
  Object.assign(document.createElement("a"), { href: url, download: `${name}.yaml` }).click();
  URL.revokeObjectURL(url);
}

function advice({ operation, kind, name }, { managedBy }) {
  if (managedBy) {
    const todo = operation === "Delete" ? "Remove its manifest from Git" : "Put these fields in its manifest and commit it";
    return `${managerInWords(managedBy)} manages the ${kind} ${name}, and would undo a change made here. ${todo}.`;
  }
  return {
    Create: "Commit this to Git, or apply it to the cluster now.",
    Update: "Apply these fields now. If the manifest is kept in a file, change it there too.",
    Delete: "This removes it, cancels its scheduled runs and removes them too. No data is deleted.",
  }[operation];
}

/** `change` gives the request from the form's state. With `proposed`, the dialog opens on the second step. */
export function EditDialog({ title, change, proposed, ready, children }) {
  const [proposal, setProposal] = useState(proposed);
  async function review() {
    setProposal(await post("edits/propose", change()));
    return STAY;
  }
  if (!proposal) {
    return html`<${Dialog} wide title=${title} action="Review" ready=${ready} onSubmit=${review}>${children}<//>`;
  }
  const wanted = change();
  const deleting = wanted.operation === "Delete";
  async function apply() {
    await post("edits/apply", wanted);
    notify(`${DONE[wanted.operation]} the ${wanted.kind} ${wanted.name}.`);
  }
  const extra = html`
    ${!proposed && html`<${Button} icon="chevron-left" onClick=${() => setProposal(null)}>Back<//>`}
    ${!deleting && html`
      <${Button} icon="copy" onClick=${() => copy(proposal.yaml, "the YAML")}>Copy<//>
      <${Button} icon="download" onClick=${() => download(wanted.name, proposal.yaml)}>Download<//>
    `}
  `;
  return html`
    <${Dialog} wide=${!proposed} title=${title} action=${!proposal.managedBy && (deleting ? "Delete" : "Apply")}
      look=${deleting ? "danger" : "primary"} extra=${extra} onSubmit=${apply}>
      <p class="notice ${proposal.managedBy ? "warn" : "idle"}"><${Icon} name="git-branch" />${advice(wanted, proposal)}</p>
      <pre>${proposal.yaml}</pre>
      ${proposal.removed.length > 0 && html`<p>Remove from spec: <code>${proposal.removed.join(", ")}</code></p>`}
    <//>
  `;
}

/** For a change that needs no form. */
export async function propose(title, change) {
  const proposed = await post("edits/propose", change);
  show(html`<${EditDialog} title=${title} change=${() => change} proposed=${proposed} />`);
}

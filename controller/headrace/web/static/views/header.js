import { get } from "../lib/api.js";
import { html, useEffect, useState } from "../lib/html.js";
import { connection } from "../lib/live.js";
import { route } from "../lib/route.js";
import { Button, copy } from "../ui/button.js";
import { Select, Text } from "../ui/fields.js";
import { showShortcuts } from "./shortcuts.js";

const enter = (namespace) => location.assign(`#/${namespace}`);

/** A list for those who may list namespaces, and a field for the others. */
function Namespace() {
  const { namespace } = route.use();
  const [known, setKnown] = useState([]);
  const [typed, setTyped] = useState(namespace);
  useEffect(() => {
    get("/namespaces").then(setKnown, () => setKnown(null));
  }, []);
  function submit(event) {
    event.preventDefault();
    enter(typed);
  }
  return html`
    <form class="beside" onSubmit=${submit}>
      ${known
        ? html`<${Select} label="Namespace" value=${namespace} options=${[...new Set([...known, namespace])]} onChange=${enter} />`
        : html`<${Text} label="Namespace" value=${typed} onChange=${setTyped} required pattern="[a-z0-9\\-]+" />`}
    </form>
  `;
}

export function Header({ session }) {
  const { live, problem } = connection.use();
  return html`
    <header>
      <h1><img src="static/logo.svg" alt="" width="24" height="24" />Headrace</h1>
      <${Namespace} />
      <span class="spacer" />
      <span class="muted clipped">${session.user}${session.context && ` on ${session.context}`}</span>
      <span class="pulse ${live ? "good" : problem ? "bad" : "idle"}">${live ? "Live" : problem ? "Offline" : "Connecting"}</span>
      <span class="inline">
        <${Button} icon="link" look="quiet" label="Copy a link to this view" onClick=${() => copy(location.href, "the link")} />
        <${Button} icon="keyboard" look="quiet" label="Keyboard shortcuts" onClick=${showShortcuts} />
      </span>
    </header>
  `;
}

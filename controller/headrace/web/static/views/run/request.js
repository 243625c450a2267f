// What a run was asked to do and, while its pod is kept, the container and the rendered assets that it ran.
import { get } from "../../lib/api.js";
import { html, useEffect, useState } from "../../lib/html.js";
import { Choice } from "../../ui/fields.js";
import { Problem } from "../../ui/notice.js";

/** It is read again when `version` changes. */
export function Request({ path, version }) {
  const [{ documents = [], error }, setState] = useState({});
  const [chosen, setChosen] = useState("0");
  useEffect(() => {
    const abort = new AbortController();
    get(`${path}/request`, { signal: abort.signal })
      .then((documents) => setState({ documents }))
      .catch(({ message }) => abort.signal.aborted || setState({ error: message }));
    return () => abort.abort();
  }, [path, version]);
  return html`
    <section class="section" aria-label="Request">
      <h3>Request</h3>
      <${Problem} text=${error} />
      ${documents.length > 1 &&
      html`<${Choice} label="Document" value=${chosen} options=${{ ...documents.map(([title]) => title) }} onChange=${setChosen} />`}
      ${documents.length > 0 && html`<pre tabindex="0">${(documents[chosen] ?? documents[0])[1]}</pre>`}
    </section>
  `;
}

import { classes, html, useState } from "../lib/html.js";
import { Icon } from "./icon.js";
import { notify } from "./toast.js";

/** While `onClick` runs, more clicks do nothing. What it throws is shown. `label` names a button with no text. */
export function Button({ icon, label, look, onClick, children, ...rest }) {
  const [busy, setBusy] = useState(false);
  async function click(event) {
    if (busy) return;
    setBusy(true);
    try {
      await onClick(event);
    } catch (error) {
      notify(error.message, { failed: true });
    }
    setBusy(false);
  }
  return html`
    <button type="button" class=${classes("button", look, !children && "square")} aria-label=${label} title=${label}
      aria-busy=${busy} onClick=${onClick && click} ...${rest}>
      ${icon && html`<${Icon} name=${icon} />`}${children}
    </button>
  `;
}

export async function copy(text, what) {
  await navigator.clipboard.writeText(text);
  notify(`Copied ${what}.`);
}

/** A link out of the page. The server gives only http and https addresses. */
export const Outward = ({ url, children }) => html`
  <a class="button" href=${url} target="_blank" rel="noopener noreferrer"><${Icon} name="external-link" />${children}</a>
`;

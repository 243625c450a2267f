// What stands in a view's place when there is nothing, or nothing yet, to show.
import { html } from "../lib/html.js";
import { Icon } from "./icon.js";

export const Problem = ({ text }) =>
  text && html`<p class="notice bad" role="alert"><${Icon} name="circle-exclamation-point" /><span>${text}</span></p>`;

export const Empty = ({ icon, children }) => html`<div class="empty"><${Icon} name=${icon} /><p>${children}</p></div>`;

export const Pending = ({ error }) =>
  error ? html`<div class="padded"><${Problem} text=${error} /></div>` : html`<${Empty} icon="loader-circle">Loading<//>`;

// What both ways of building a run share: the layout, and the buttons that run or schedule the result.
import { html } from "../../lib/html.js";
import { Button } from "../../ui/button.js";
import { show } from "../../ui/dialog.js";
import { Problem } from "../../ui/notice.js";
import { start } from "../actions.js";
import { sizeInWords } from "../lineage.js";
import { DagDialog } from "../schedule.js";

/** `graph` is the part of a spec that says what runs, and `plan` the server's live answer for it. */
export function Frame({ graph, plan, name, canvas, children }) {
  const ready = Boolean(plan.data) && !plan.stale;
  return html`
    <div class="settings">
      <div class="scroller stack">${children}</div>
      <footer class="row">
        <${Button} icon="play" look="primary" disabled=${!ready} onClick=${() => start("DagRun", graph)}>Run now<//>
        <${Button} icon="calendar-clock" disabled=${!ready} onClick=${() => show(html`<${DagDialog} graph=${graph} name=${name} />`)}>Schedule<//>
        <span class="spacer" />
        <small>${plan.data && sizeInWords(plan.data)}</small>
      </footer>
    </div>
    <div class="canvas"><${Problem} text=${plan.error} />${canvas}</div>
  `;
}

export const MODES = { "": "Each Job's own", Incremental: "Incremental", Full: "Full" };

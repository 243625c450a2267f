// A run of assets and what lies around them, which lineage works out again at each start.
import { html } from "../../lib/html.js";
import { useLive } from "../../lib/live.js";
import { adjust, route } from "../../lib/route.js";
import { Check, Choice } from "../../ui/fields.js";
import { Graph } from "../../ui/graph.js";
import { Icon } from "../../ui/icon.js";
import { Empty } from "../../ui/notice.js";
import { drawn } from "../lineage.js";
import { Frame, MODES } from "./frame.js";
import { Picker } from "./picker.js";

const FLAGS = { upstream: "With upstream", downstream: "With downstream", noIntegrations: "Exclude integrations", noExports: "Exclude exports" };

export function Dynamic({ asset }) {
  const here = route.use();
  const names = (here.with ?? (asset?.kind === "Job" ? asset.name : "")).split(" ").filter(Boolean);
  const choose = (next) => adjust({ with: [...new Set(next)].join(" ") || " " }); // a blank keeps the asset from coming back
  const exclude = [here.noIntegrations && "type:Integration", here.noExports && "type:Export"].filter(Boolean);
  const graph = {
    select: names.map((name) => `${here.upstream ? "+" : ""}${name}${here.downstream ? "+" : ""}`),
    exclude: exclude.length ? exclude : undefined,
    mode: here.mode,
  };
  const plan = useLive(names.length && "plan", {}, graph);
  const canvas = plan.data
    ? html`<${Graph} label="The run's graph" ...${drawn(plan.data)} current="job/${names[0]}" />`
    : !names.length && html`<${Empty} icon="workflow">Add an asset, or a selector such as <code>tag:finance</code>.<//>`;
  return html`
    <${Frame} graph=${graph} plan=${plan} canvas=${canvas} name=${names[0]?.replace(/^\w+:|[^-a-z0-9]/g, "")}>
      <${Picker} label="Add an asset" selectors onPick=${({ name }) => choose([...names, ...name.split(" ")])} />
      <div class="row">
        ${names.map(
          (name) => html`
            <span class="tag chosen" key=${name}>
              ${name}
              <button class="plain" aria-label="Remove ${name}" onClick=${() => choose(names.filter((other) => other !== name))}><${Icon} name="x" /></button>
            </span>
          `,
        )}
      </div>
      <div class="pairs">
        ${Object.entries(FLAGS).map(([flag, label]) => html`<${Check} label=${label} value=${here[flag]} onChange=${(on) => adjust({ [flag]: on })} />`)}
      </div>
      <div class="field"><span class="caption">Mode</span><${Choice} label="Mode" value=${here.mode} options=${MODES} onChange=${(mode) => adjust({ mode })} /></div>
    <//>
  `;
}

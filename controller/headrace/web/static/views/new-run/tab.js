import { html } from "../../lib/html.js";
import { adjust, route } from "../../lib/route.js";
import { Choice } from "../../ui/fields.js";
import { Dynamic } from "./dynamic.js";
import { Static } from "./static.js";

export function NewRun({ asset }) {
  // A selector cannot name a product.
  const build = route.use().build ?? (asset?.kind === "GlobalDataProduct" ? "static" : "dynamic");
  return html`
    <div class="builder">
      <header>
        <${Choice} label="Kind of run" value=${build} options=${{ dynamic: "Dynamic", static: "Static" }} onChange=${(build) => adjust({ build })} />
      </header>
      <${build === "static" ? Static : Dynamic} asset=${asset} />
    </div>
  `;
}

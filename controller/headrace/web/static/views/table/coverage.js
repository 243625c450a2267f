// Which data a Job has built, as a bar, and its gaps.
import { plural, span } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { Button } from "../../ui/button.js";
import { confirmJobRun } from "../actions.js";

const LISTED = 3;
const OPEN_SHARE = 0.25; // of the bar, for a span that reaches back for ever

function Bar({ built, failed, timeZone }) {
  const all = [...built, ...failed];
  const known = all.flatMap(({ start, end }) => [start, end]).filter(Boolean).map(Date.parse);
  const [first, last] = [Math.min(...known), Math.max(...known)];
  const lead = first === last ? 1 : all.some(({ start }) => !start) ? OPEN_SHARE : 0;
  const place = (time) => (time ? 100 * (lead + ((1 - lead) * (Date.parse(time) - first)) / (last - first || 1)) : 0);
  const draw = (tone, word) => (range) => html`
    <span class=${tone} title="${word} ${span(range, timeZone)}"
      style=${{ left: `${place(range.start)}%`, right: `${100 - place(range.end)}%` }} />
  `;
  // What was built before and has failed since can still be read.
  return html`<div class="coverage" aria-hidden="true">${failed.map(draw("bad", "Failed"))}${built.map(draw("good", "Built"))}</div>`;
}

export function Coverage({ job }) {
  const { name, coverage, gaps, failedWindows, timeZone } = job.summary;
  const whole = coverage.length > 0 && { start: coverage[0].start, end: coverage.at(-1).end };
  const fill = (gap) => confirmJobRun(job, `Fill a gap of ${name}`, `Builds ${span(gap, timeZone)} (${timeZone}) in one run.`, { window: gap });
  return html`
    <section class="covered" aria-label="Coverage">
      <p class="row">
        <span class="caption">Coverage</span>
        <span class="spacer" />
        <small>${whole ? `${span(whole, timeZone)} (${timeZone}), ${gaps.length ? plural(gaps.length, "gap") : "no gaps"}` : "Nothing is built yet"}</small>
      </p>
      ${(whole || failedWindows.length > 0) && html`<${Bar} built=${coverage} failed=${failedWindows} timeZone=${timeZone} />`}
      ${gaps.length > 0 && html`
        <p class="row">
          ${gaps.slice(-LISTED).map((gap) => html`<${Button} class="tag" icon="play" label="Fill the gap ${span(gap, timeZone)}" onClick=${() => fill(gap)}>${span(gap, timeZone)}<//>`)}
          ${gaps.length > LISTED && html`<small>For all of them: <code>headrace backfill --only Missing</code></small>`}
        </p>
      `}
    </section>
  `;
}

// The form for a new or an existing Dag: its name, its schedule, and how its runs behave.
import { cronInWords, minute } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { useLive } from "../lib/live.js";
import { fromCron, PRESET_NAMES, toCron, uses } from "../lib/presets.js";
import { Check, Choice, Select, Text } from "../ui/fields.js";
import { Icon } from "../ui/icon.js";
import { Problem } from "../ui/notice.js";
import { EditDialog, versionOf } from "./edit.js";

const numbered = (names, first) => Object.fromEntries(names.split(" ").map((name, index) => [first + index, name]));
const WEEKDAYS = numbered("Sunday Monday Tuesday Wednesday Thursday Friday Saturday", 0);
const MONTHS = numbered("January February March April May June July August September October November December", 1);
const DURATION = { pattern: "(\\d+w)?(\\d+d)?(\\d+h)?(\\d+m)?(\\d+s)?", title: "A duration such as 90s, 1h30m or 2d" };

function Ticks({ schedule }) {
  const { data, error } = useLive("ticks", {}, schedule);
  if (error) return html`<${Problem} text=${error} />`;
  return html`
    <p class="notice idle"><${Icon} name="calendar-clock" /><span>
      <strong>${cronInWords(schedule.cron)}</strong> <code class="tag">${schedule.cron}</code><br />
      ${data && `Next: ${data.ticks.map((tick) => minute(tick, data.timeZone)).join(", ")} (${data.timeZone})`}
    </span></p>
  `;
}

function When({ form, bind, set }) {
  const { preset } = form;
  const number = (name, label, min, max) =>
    uses(preset, name) && html`<${Text} key=${name} label=${label} type="number" required min=${min} max=${max} ...${bind(name)} />`;
  const choice = (name, label, options) => uses(preset, name) && html`<${Select} label=${label} options=${options} ...${bind(name)} />`;
  return html`
    <${Choice} label="Repeat" value=${preset} options=${[...PRESET_NAMES, "Cron", "Never"]}
      onChange=${(next) => set({ preset: next, cron: toCron(form) })} />
    ${preset !== "Never" && html`
      <div class="fields">
        ${number("every", "Every so many minutes", 1, 59)} ${choice("month", "Month", MONTHS)}
        ${choice("weekday", "Weekday", WEEKDAYS)} ${number("day", "Day", 1, 31)} ${number("hour", "Hour", 0, 23)}
        ${number("minute", "Minute", 0, 59)}
        ${preset === "Cron" && html`<${Text} label="Cron expression" class="mono" required ...${bind("cron")} />`}
        <${Text} label="Time zone" placeholder="The project's" list="zones" ...${bind("timeZone")} />
        <datalist id="zones">${Intl.supportedValuesOf("timeZone").map((zone) => html`<option value=${zone} />`)}</datalist>
      </div>
      <${Ticks} schedule=${{ cron: toCron(form), timeZone: form.timeZone.trim() || null }} />
      <${Check} label="Force schedule: a new run replaces one that is still going" ...${bind("force")} />
    `}
  `;
}

function formOf(spec) {
  return {
    ...fromCron(spec.schedule?.cron ?? "0 3 * * *"),
    ...(!spec.schedule && { preset: "Never" }),
    description: spec.description ?? "",
    tags: (spec.tags ?? []).join(", "),
    timeZone: spec.schedule?.timeZone ?? "",
    force: spec.schedule?.overlap === "Replace",
    timeout: spec.timeout ?? "",
    retries: String(spec.retry?.limit ?? ""),
    delay: spec.retry?.delay ?? "",
  };
}

/** What the form has no field for, such as startDate or backoff, stays as it is in `old`. */
function specOf(form, old) {
  const tags = form.tags.split(/[\s,]+/).filter(Boolean);
  const overlap = form.force ? "Replace" : old.schedule?.overlap === "Replace" ? undefined : old.schedule?.overlap;
  const schedule = { ...old.schedule, cron: toCron(form).trim(), timeZone: form.timeZone.trim() || undefined, overlap };
  return {
    description: form.description.trim() || null,
    tags: tags.length ? tags : null,
    schedule: form.preset === "Never" ? null : schedule,
    timeout: form.timeout || null,
    retry: form.retries === "" ? null : { ...old.retry, limit: Number(form.retries), delay: form.delay || undefined },
  };
}

/** Edits `dag`, or else makes a new Dag of `graph` with the suggested `name`. */
export function DagDialog({ dag, graph, name }) {
  const old = dag?.spec ?? {};
  const [form, setForm] = useState({ ...formOf(old), ...(!dag && { name, preset: "Daily" }) });
  const set = (changes) => setForm({ ...form, ...changes });
  const bind = (field) => ({ value: form[field], onChange: (value) => set({ [field]: value }) });
  const before = specOf(formOf(old), old);
  const differs = ([field, value]) => JSON.stringify(value) !== JSON.stringify(before[field]);
  const spec = Object.fromEntries(Object.entries(specOf(form, old)).filter(differs));
  const change = () =>
    dag ? { operation: "Update", ...versionOf(dag), spec } : { operation: "Create", kind: "Dag", name: form.name, spec: { ...spec, ...graph } };
  return html`
    <${EditDialog} title=${dag ? `Edit ${dag.summary.name}` : "Schedule a Dag"} change=${change} ready=${!dag || Object.keys(spec).length > 0}>
      <div class="fields">
        ${!dag && html`<${Text} label="Name" required maxlength="63" pattern="[a-z0-9]([\\-a-z0-9.]*[a-z0-9])?"
          title="Lower-case letters, digits and dashes" ...${bind("name")} />`}
        <${Text} label="Tags" placeholder="finance, nightly" ...${bind("tags")} />
      </div>
      <${Text} label="Description" tag="textarea" rows="2" class="plain-text" ...${bind("description")} />
      <${When} form=${form} bind=${bind} set=${set} />
      <div class="fields">
        <${Text} label="Timeout" placeholder="None" hint="Cancels a run, as in 2h" ...${DURATION} ...${bind("timeout")} />
        <${Text} label="Retries" type="number" min="0" max="100" placeholder="None" hint="For each failing node" ...${bind("retries")} />
        <${Text} label="Retry delay" placeholder="10s" disabled=${form.retries === ""} ...${DURATION} ...${bind("delay")} />
      </div>
    <//>
  `;
}

import { exact, NONE, relative } from "../lib/format.js";
import { html } from "../lib/html.js";
import { signal } from "../lib/signal.js";

const tick = signal();
setInterval(tick.set, 10_000);

export function Ago({ time, otherwise = NONE }) {
  tick.use();
  return time ? html`<time datetime=${time} title=${exact(time)}>${relative(time, Date.now())}</time>` : otherwise;
}

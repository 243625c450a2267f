// A field that suggests assets as their name is typed.
import { html, useId, useState } from "../../lib/html.js";
import { useLive, useWhenFresh } from "../../lib/live.js";
import { Search } from "../../ui/fields.js";
import { TypeIcon } from "../../ui/icon.js";
import { flatten } from "../assets.js";

const SUGGESTED = 6;
const SELECTOR = /[:*?]/;

/** With `selectors`, it offers no products, and takes text such as tag:finance as it is. */
export function Picker({ label, selectors, onPick }) {
  const id = useId();
  const [text, setText] = useState("");
  const [index, setIndex] = useState(0);
  const typed = text.trim();
  const { data, stale } = useLive(typed && "assets", { text: typed });
  const found = (data?.page.rows ?? []).map(flatten).filter((row) => !selectors || row.kind === "Job");
  const options = [...(selectors && SELECTOR.test(typed) ? [{ name: typed, type: "Dag" }] : []), ...found].slice(0, SUGGESTED);
  function type(next) {
    setText(next);
    setIndex(0);
  }
  function pick(option) {
    type("");
    onPick(option);
  }
  const pickCurrent = useWhenFresh(stale, () => options[index] && pick(options[index]));
  function key(event) {
    if (event.key === "Enter") pickCurrent();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !options.length) return;
    event.preventDefault();
    setIndex((index + step + options.length) % options.length);
  }
  return html`
    <div class="picker">
      <${Search} label=${label} value=${text} onChange=${type} onKeyDown=${key} role="combobox" aria-controls=${id}
        aria-expanded=${Boolean(data)} aria-activedescendant=${options.length ? `${id}-${index}` : null} />
      ${data && html`
        <ul id=${id} role="listbox" aria-busy=${stale} onMouseDown=${(event) => event.preventDefault()}>
          ${options.map(
            (option, at) => html`
              <li id="${id}-${at}" role="option" aria-selected=${at === index} onClick=${() => pick(option)}>
                <${TypeIcon} type=${option.type} /><span class="clipped">${option.name}</span>
              </li>
            `,
          )}
          ${!options.length && html`<li class="muted">No asset matches.</li>`}
        </ul>
      `}
    </div>
  `;
}

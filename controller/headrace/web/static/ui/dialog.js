// One modal dialog at a time. The browser traps the focus, closes it on Escape, and gives the focus back.
import { html, useLayoutEffect, useRef, useState } from "../lib/html.js";
import { signal } from "../lib/signal.js";
import { Button } from "./button.js";
import { Problem } from "./notice.js";

const current = signal(null);

export const STAY = Symbol();
export const show = (content) => current.set(content);
export const close = () => document.querySelector("dialog")?.close();

/** It goes with the namespace's page, or Back could carry a dialog over to a Job of the same name elsewhere. */
export function Dialogs() {
  useLayoutEffect(() => () => show(null), []);
  return current.use();
}

/** `onSubmit` may throw, which shows the cause and keeps what was typed, or return STAY to stay open. */
export function Dialog({ title, action, dismiss = action ? "Cancel" : "Close", look = "primary", ready = true, onSubmit, extra, wide, children }) {
  const element = useRef();
  const [state, setState] = useState({});
  useLayoutEffect(() => {
    element.current.showModal();
  }, []);
  useLayoutEffect(() => {
    // Never a button that destroys something, or a second Enter would press it unread.
    const choices = [".body :is(input, select, textarea):enabled", "footer .primary:enabled", "footer .spacer + .button"];
    choices.map((selector) => element.current.querySelector(selector)).find(Boolean).focus();
    setState({});
  }, [action]);
  async function submit(event) {
    event.preventDefault();
    if (state.busy) return;
    setState({ busy: true });
    try {
      if ((await onSubmit()) === STAY) setState({});
      else close();
    } catch (error) {
      setState({ error: error.message });
    }
  }
  return html`
    <dialog ref=${element} class=${wide && "wide"} aria-label=${title} onClose=${() => show(null)}>
      <form onSubmit=${submit}>
        <h2>${title}</h2>
        <div class="body">${children}</div>
        <${Problem} text=${state.error} />
        <footer>
          ${extra}
          <span class="spacer" />
          <${Button} onClick=${close}>${dismiss}<//>
          ${action && html`<${Button} type="submit" look=${look} disabled=${!ready} aria-busy=${state.busy}>${action}<//>`}
        </footer>
      </form>
    </dialog>
  `;
}

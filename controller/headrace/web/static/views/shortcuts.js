// Keys that work anywhere but in a field or a dialog.
import { html } from "../lib/html.js";
import { adjust, go, route, toTab } from "../lib/route.js";
import { Dialog, show } from "../ui/dialog.js";
import { Facts } from "../ui/table.js";
import { resize, TABS } from "./drawer.js";

const HELP = {
  "/": "Search the assets",
  "↑ ↓ or k j": "Move in a list",
  "Enter": "Open what has the focus",
  "1 to 5": "Go to a tab of the drawer",
  "] and [": "Expand and minimise the drawer",
  "Arrows": "Follow the edges of a graph",
  "Escape": "Close a run or a dialog",
  "?": "Show this",
};

export const showShortcuts = () => show(html`<${Dialog} title="Keyboard"><${Facts} facts=${HELP} /><//>`);

function focus(selector) {
  requestAnimationFrame(() => document.querySelector(selector)?.focus());
}

const ACTIONS = {
  "/"() {
    adjust({ run: null, ...(route.get().drawer === "full" && { drawer: null }) });
    focus(".assets input[type=search]");
  },
  "?": showShortcuts,
  "]": () => resize(1),
  "[": () => resize(-1),
  Escape: () => route.get().run && go({ run: null }),
};

for (const [index, tab] of Object.keys(TABS).entries()) {
  ACTIONS[index + 1] = () => {
    go({ ...toTab(tab), run: null });
    focus("[role=tabpanel]");
  };
}

export function onKey(event) {
  const typing = event.target.matches("input:not([type=checkbox], [type=radio]), select, textarea");
  const chord = event.metaKey || (event.ctrlKey && !event.altKey); // AltGr, which some layouts need for [, is both
  if (typing || chord || document.querySelector("dialog") || !Object.hasOwn(ACTIONS, event.key)) return;
  event.preventDefault();
  ACTIONS[event.key]();
}

// Preact with tagged templates. A value in a template is always text or a property, never markup.
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { useEffect, useId, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
export { h, render } from "../vendor/preact.js";
export const html = htm.bind(h);

export const classes = (...names) => names.filter(Boolean).join(" ");

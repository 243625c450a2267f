// A value that lives outside any component, and redraws those that use it.
import { useLayoutEffect, useState } from "./html.js";

export function signal(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of [...listeners]) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    use() {
      const [, redraw] = useState(0);
      useLayoutEffect(() => this.subscribe(() => redraw((count) => count + 1)), []);
      return value;
    },
  };
}

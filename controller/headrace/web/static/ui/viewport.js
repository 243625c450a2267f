// A scrolling, zooming window onto a drawing. It scrolls natively, so a focused node comes into view by itself.
import { html, useLayoutEffect, useRef, useState } from "../lib/html.js";
import { Button } from "./button.js";

const SMALLEST = 0.2;
const SMALLEST_READABLE = 0.7;
const LARGEST = 1.6;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** Fits the drawing until the person zooms. If that would be unreadable, it centres on `anchor` instead. */
export function Viewport({ width, height, anchor, children }) {
  const element = useRef();
  const centre = useRef();
  const [frame, setFrame] = useState({ width, height });
  const [chosen, setChosen] = useState(null);
  const fit = Math.min(1, (frame.width - 2) / width, (frame.height - 2) / height);
  const scale = chosen ?? Math.max(SMALLEST_READABLE, fit);

  useLayoutEffect(() => {
    const box = element.current;
    const measure = () => setFrame({ width: box.offsetWidth, height: box.offsetHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(box.parentElement);
    measure();
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const box = element.current;
    const { x, y } = centre.current ?? anchor ?? { x: 0, y: height / 2 };
    box.scrollTo(x * scale - box.clientWidth / 2, y * scale - box.clientHeight / 2);
    centre.current = null;
  }, [scale, width, height, frame.height, anchor?.x, anchor?.y]);

  function zoom(to) {
    const box = element.current;
    const along = (start, seen, whole) => (start + Math.min(seen, whole * scale) / 2) / scale;
    centre.current = { x: along(box.scrollLeft, box.clientWidth, width), y: along(box.scrollTop, box.clientHeight, height) };
    setChosen(clamp(to, SMALLEST, LARGEST));
  }
  function wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(scale * Math.exp(-event.deltaY / 400));
  }
  const grab = (event) => event.target.closest(".node, .removable") || element.current.setPointerCapture(event.pointerId);
  function drag({ pointerId, movementX, movementY }) {
    if (element.current.hasPointerCapture(pointerId)) element.current.scrollBy(-movementX, -movementY);
  }

  return html`
    <div class="viewport">
      <div class="window" ref=${element} onWheel=${wheel} onPointerDown=${grab} onPointerMove=${drag}>
        <div class="extent" style=${{ width: `${width * scale}px`, height: `${height * scale}px` }}>
          <div class="drawing" style=${{ width: `${width}px`, height: `${height}px`, scale }}>${children}</div>
        </div>
      </div>
      <div class="zoom">
        <${Button} icon="plus" label="Zoom in" onClick=${() => zoom(scale * 1.25)} />
        <${Button} icon="minus" label="Zoom out" onClick=${() => zoom(scale / 1.25)} />
        <${Button} icon="maximize" label="Fit" onClick=${() => zoom(fit)} />
      </div>
    </div>
  `;
}

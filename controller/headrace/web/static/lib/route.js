// What is on screen lives in the address, so that any view can be shared: #/NAMESPACE/jobs/NAME?tab=lineage
import { signal } from "./signal.js";

const KINDS = { jobs: "Job", products: "GlobalDataProduct" };

function parse() {
  const url = new URL(`page:/${location.hash.replace(/^#\/*/, "")}`);
  const [namespace, section, name] = url.pathname.slice(1).split("/");
  const asset = Object.hasOwn(KINDS, section) && name ? { kind: KINDS[section], name } : null;
  return { ...Object.fromEntries(url.searchParams), namespace, asset };
}

export const route = signal(parse());
addEventListener("hashchange", () => route.set(parse()));

/** The address of what is on screen with `changes`. An empty value removes a key. */
export function href(changes) {
  const { namespace, asset, ...rest } = { ...route.get(), ...changes };
  const section = Object.keys(KINDS).find((key) => KINDS[key] === asset?.kind);
  const query = new URLSearchParams(Object.entries(rest).filter(([, value]) => value)).toString();
  return `#/${[namespace, section, asset?.name].filter(Boolean).join("/")}${query && `?${query.replaceAll("%2F", "/")}`}`;
}

export function go(changes) {
  history.pushState(null, "", href(changes));
  route.set(parse());
}

/** Like `go`, for typing and filters, which Back should not step through. */
export function adjust(changes) {
  history.replaceState(null, "", href(changes));
  route.set(parse());
}

/** Changes that open the drawer if it is minimised. */
export const opened = () => (route.get().drawer === "min" ? { drawer: null } : {});
export const toAsset = (kind, name) => ({ asset: { kind, name }, run: null, with: null, ...opened() });
export const toRun = (kind, name) => ({ run: `${kind}/${name}` });
export const toTab = (tab) => ({ tab, ...opened() });

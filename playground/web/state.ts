// The link that restores everything that the user can edit.

import lz from "lz-string";

import type { Pane, State } from "../pkg/policy";

export const PANE_LABELS: Record<Pane, string> = {
  object: "Object",
  oldObject: "Old object",
  settings: "Settings",
  world: "Lookups",
};
export const PANES = Object.keys(PANE_LABELS) as Pane[];
export const FIELDS = ["operation", "subresource", "user", "groups"] as const;
/** A link can lack these keys, which then are false. */
export const CHECKBOXES = ["maintainer", "mutateOnly"] as const;

export function encodeHash(state: State): string {
  return `#${lz.compressToEncodedURIComponent(JSON.stringify(state))}`;
}

/** Returns `undefined` for a damaged link. */
export function decodeHash(hash: string): State | undefined {
  return parseState(() => lz.decompressFromEncodedURIComponent(hash.slice(1)));
}

/** Returns `undefined` if `getJson` throws or returns no valid state. */
export function parseState(getJson: () => string | null): State | undefined {
  try {
    const state = JSON.parse(getJson() ?? "") as State;
    const isValid = [...PANES, ...FIELDS].every((key) => typeof state[key] === "string");
    CHECKBOXES.forEach((key) => (state[key] = state[key] === true));
    return isValid ? state : undefined;
  } catch {
    return undefined;
  }
}

export function isEqualState(left: State, right: State): boolean {
  return [...PANES, ...FIELDS, ...CHECKBOXES].every((key) => left[key] === right[key]);
}

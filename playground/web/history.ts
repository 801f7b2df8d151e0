// Keeps the state of each history entry, so that Back, Forward and reload restore the user's text.
// The address is updated after a delay, so each edit is also written to sessionStorage at once.

import type { State } from "../pkg/policy";
import { decodeHash, encodeHash, parseState } from "./state";

/** Browsers limit how often the address may change. */
const LINK_DELAY_MS = 400;

let linkTimer = 0;
let pendingState: State | undefined;

/** Returns the state of the current entry, or `undefined` if it has none or its link is damaged. */
export function restoreEntry(): State | undefined {
  pendingState = undefined;
  return parseState(() => sessionStorage.getItem(history.state.draftKey)) ?? decodeHash(location.hash);
}

export function pushEntry(state: State): void {
  flushLink();
  history.pushState(null, "", location.href);
  updateEntry(state);
}

export function updateEntry(state: State): void {
  if (!history.state?.draftKey) {
    history.replaceState({ draftKey: `draft-${crypto.getRandomValues(new Uint32Array(2)).join("-")}` }, "");
  }
  pendingState = state;
  clearTimeout(linkTimer);
  linkTimer = setTimeout(flushLink, LINK_DELAY_MS);
  try {
    sessionStorage.setItem(history.state.draftKey, JSON.stringify(state));
  } catch {
    // Storage is full or disabled. Without a key, an older draft cannot override the link.
    history.replaceState(null, "");
    flushLink();
  }
}

export function flushLink(): void {
  if (pendingState) {
    history.replaceState(history.state, "", encodeHash(pendingState));
    pendingState = undefined;
  }
}

// Wires the page together: any edit leads to one evaluation.

import init, { type EvaluationResult, type Message, type Pane, type State, evaluateState } from "../pkg/policy";
import wasm from "../pkg/policy.wasm";
import { Editor } from "./editor";
import { flushLink, pushEntry, restoreEntry, updateEntry } from "./history";
import { PRESETS } from "./presets";
import { listMarks, renderResult, summarizeResult } from "./result";
import { CHECKBOXES, FIELDS, PANES, PANE_LABELS, isEqualState } from "./state";

const getElement = <T extends HTMLElement = HTMLInputElement>(id: string) => document.getElementById(id) as T;

const createEditor = (pane: Pane) =>
  new Editor(getElement(pane), PANE_LABELS[pane], () => isLoading || applyEdit({ [pane]: editors[pane].text }));
const editors = Object.fromEntries(PANES.map((pane) => [pane, createEditor(pane)])) as Record<Pane, Editor>;

/** The controls can differ from it, because they show the values of a pasted AdmissionReview. */
let state: State;
let isLoading = false;
/** Whether the current history entry holds edits, and not an example or a link as it was opened. */
let isEdited = false;
/** The text under the header, and the result that it describes. */
let description = { text: "", summary: undefined as string | undefined };
let frame = 0;

function applyEdit(change: Partial<State>): void {
  state = { ...state, ...change };
  (isEdited ? updateEntry : pushEntry)(state);
  isEdited = true;
  getElement<HTMLSelectElement>("preset").selectedIndex = -1;
  getElement("share").textContent = "Copy link";
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(updateResult);
}

function loadState(loaded: State, fallbackDescription = ""): void {
  const presetIndex = PRESETS.findIndex((preset) => isEqualState(preset.state, loaded));
  state = loaded;
  isEdited = false;
  isLoading = true;
  PANES.forEach((pane) => (editors[pane].text = state[pane]));
  isLoading = false;
  CHECKBOXES.forEach((id) => (getElement(id).checked = state[id]));
  getElement<HTMLSelectElement>("preset").selectedIndex = presetIndex;
  getElement("share").textContent = "Copy link";
  description = { text: PRESETS[presetIndex]?.description ?? fallbackDescription, summary: undefined };
  updateResult();
}

function runEvaluation(): EvaluationResult {
  try {
    return evaluateState(state, Date.now() / 1000);
  } catch (error) {
    const errors = [{ pane: "object" as const, line: 1, text: String(error) }];
    return { errors, objects: [], settingsWarnings: [], queryLog: [], review: null };
  }
}

function updateResult(): void {
  const start = performance.now();
  const result = runEvaluation();
  const { label, tone, details } = renderResult(result, ({ pane, line }: Message) => editors[pane].revealLine(line));
  Object.assign(getElement("outcome"), { textContent: label, className: tone });
  Object.assign(getElement("show-result"), { textContent: `${label} ↓`, className: tone });
  getElement("details").replaceChildren(...details);
  const marks = listMarks(result);
  PANES.forEach((pane) => editors[pane].showMarks(marks.filter((mark) => mark.pane === pane)));
  updateControls(result);

  description.summary ??= summarizeResult(result);
  getElement("description").textContent = description.summary === summarizeResult(result) ? description.text : "";
  performance.measure("update", { start });
}

function updateControls({ review }: EvaluationResult): void {
  for (const field of FIELDS) {
    const value = (review ?? state)[field];
    getElement(field).disabled = Boolean(review);
    // Assigning an equal value would move the caret.
    if (getElement(field).value !== value) {
      getElement(field).value = value;
    }
  }
  const usesOldObject = !review && state.operation !== "CREATE";
  editors.object.isUsed = !usesOldObject || state.operation !== "DELETE";
  editors.oldObject.isUsed = usesOldObject;
  getElement("old-object-notice").hidden = !usesOldObject;
  getElement("old-object-usage").textContent =
    state.operation === "DELETE"
      ? "This is a DELETE of the old object, so the object is not used."
      : "This is an UPDATE, so the old object is in use and affects the result.";
}

function clearOldObject(): void {
  const cleared = { ...state, operation: "CREATE", subresource: "", oldObject: "" };
  pushEntry(cleared);
  loadState(cleared);
}

function loadEntry(): void {
  const restored = restoreEntry();
  const isDamaged = !restored && location.hash.length > 1;
  loadState(restored ?? PRESETS[0].state, "Restored from a link or the browser's history.");
  updateEntry(state);
  if (isDamaged) {
    description.text = "That link is damaged or truncated, so this is the first example.";
    updateResult();
  }
}

async function copyLink(): Promise<void> {
  flushLink();
  const isCopied = await navigator.clipboard?.writeText(location.href).then(
    () => true,
    () => false,
  );
  getElement("share").textContent = isCopied ? "Copied" : "Copy it from the address bar";
}

void init({ module_or_path: wasm }).then(() => {
  const presets = getElement<HTMLSelectElement>("preset");
  presets.append(...PRESETS.map(({ title }) => new Option(title)));
  presets.addEventListener("change", () => {
    const preset = PRESETS[presets.selectedIndex] ?? PRESETS[0];
    pushEntry(preset.state);
    loadState(preset.state);
  });
  FIELDS.forEach((id) => getElement(id).addEventListener("input", () => applyEdit({ [id]: getElement(id).value })));
  for (const id of CHECKBOXES) {
    getElement(id).addEventListener("input", () => applyEdit({ [id]: getElement(id).checked }));
  }
  getElement("share").addEventListener("click", copyLink);
  getElement("clear-old-object").addEventListener("click", clearOldObject);
  getElement("show-result").addEventListener("click", () => getElement("result").scrollIntoView());
  addEventListener("popstate", loadEntry);
  loadEntry();
});

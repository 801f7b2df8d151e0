// Renders the policy's decisions. Everything is set as text, never as markup.

import { structuredPatch } from "diff";
import { stringify } from "yaml";

import type { EvaluationResult, Message, ObjectView, Pane } from "../pkg/policy";
import type { Mark } from "./editor";
import { PANE_LABELS } from "./state";

type Outcome = ObjectView["outcome"];
type Tone = "success" | "error" | "warning" | "muted";
type RevealMessage = (message: Message) => void;

export interface View {
  label: string;
  tone: Tone;
  details: HTMLElement[];
}

/** Ordered from the most severe. */
const OUTCOME_LABELS: Record<Outcome, [string, Tone]> = {
  denied: ["Denied", "error"],
  notChecked: ["Not checked: a lookup has no result", "warning"],
  warned: ["Accepted with warnings", "warning"],
  ratcheted: ["Accepted with ratcheted violations", "success"],
  defaulted: ["Accepted with a patch", "success"],
  passed: ["Accepted", "success"],
  skipped: ["Accepted untouched", "success"],
};

const PHASE_DESCRIPTIONS: Record<string, string> = {
  new: "It is being created, so it gets defaults and is validated in full.",
  stored: "An audit scan validates it as it is, with no defaults.",
  unknown: "There is no old object, so it is validated in full and not patched.",
  live: "It exists, so only a new violation can deny it.",
  scheduled: "The pod has a node, so it is never patched, and only a new violation can deny it.",
  terminating: "It is being deleted, so it gets no defaults, and only a new violation can deny it.",
};

const VIOLATION_SECTIONS: [Outcome, string, Tone][] = [
  ["denied", "Denied", "error"],
  ["notChecked", "Admission denies these if their lookup fails", "warning"],
  ["warned", "Warnings", "warning"],
  ["ratcheted", "Ratcheted: they exist already", "muted"],
  ["passed", "Exempt", "muted"],
];

function createElement(tag: string, className: string, ...children: (string | Node)[]): HTMLElement {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function renderList(title: string, className: string, rows: (string | Node)[]): HTMLElement[] {
  const items = rows.map((row) => createElement("li", "", row));
  return rows.length === 0 ? [] : [createElement("h4", className, title), createElement("ul", "", ...items)];
}

function renderLink(message: Message, text: string, reveal: RevealMessage): HTMLElement {
  const button = createElement("button", "message", text);
  button.title = `Show line ${message.line} of ${PANE_LABELS[message.pane]}`;
  button.addEventListener("click", () => reveal(message));
  return button;
}

function renderDiff([before, after]: [string, string]): HTMLElement[] {
  const formatYaml = (json: string) => stringify(JSON.parse(json), { sortMapEntries: true });
  const { hunks } = structuredPatch("", "", formatYaml(before), formatYaml(after), "", "", { context: 3 });
  const renderLine = (text: string) =>
    createElement(text.startsWith("+") ? "ins" : text.startsWith("-") ? "del" : "span", "", text);
  const lines = hunks.flatMap((hunk, index) => [
    ...(index > 0 ? [createElement("span", "muted", " …")] : []),
    ...hunk.lines.map(renderLine),
  ]);
  return [createElement("h4", "", "Patch"), createElement("pre", "", ...lines)];
}

function getLabel({ outcome, isGated, patch }: ObjectView): [string, Tone] {
  if (isGated) {
    return ["Left to the rest of the group", "warning"];
  }
  return outcome === "defaulted" && !patch ? ["Accepted; its pods get defaults", "success"] : OUTCOME_LABELS[outcome];
}

function renderObject(object: ObjectView, hasHeading: boolean, reveal: RevealMessage): HTMLElement {
  const { phase, skipDescription, violations } = object;
  const renderNote = (label: string, text = "") => createElement("p", "", createElement("strong", "", label), text);
  const renderViolations = ([outcome, title, tone]: [Outcome, string, Tone]) =>
    renderList(title, tone, [
      ...(outcome === "warned" ? object.warnings : []),
      ...violations
        .filter((violation) => violation.outcome === outcome)
        .map(({ message }) => renderLink(message, message.text, reveal)),
    ]);
  const [label, tone] = getLabel(object);
  const article = createElement(
    "article",
    "",
    ...(hasHeading ? [createElement("h3", tone, `${object.title}: ${label}`)] : []),
    ...(object.isRunning
      ? [renderNote("Stored. ", "It has a uid, so this is the result for its next pod.")]
      : phase
        ? [renderNote(`Phase: ${phase}. `, PHASE_DESCRIPTIONS[phase])]
        : []),
    ...(skipDescription ? [renderNote("Skipped: ", `${skipDescription}.`)] : []),
    ...VIOLATION_SECTIONS.flatMap(renderViolations),
    ...renderList("Unknown, and not in the input", "warning", object.unknownInputs),
    ...renderList("Defaults in the pods that it creates", "", object.dependentEdits),
    ...(object.patch ? renderDiff(object.patch) : []),
  );
  article.dataset.outcome = object.outcome;
  return article;
}

export function renderResult(result: EvaluationResult, reveal: RevealMessage): View {
  const { errors, objects } = result;
  const getRank = ({ outcome }: ObjectView) => Object.keys(OUTCOME_LABELS).indexOf(outcome);
  const worst = objects.toSorted((left, right) => getRank(left) - getRank(right))[0];
  const [label, tone] = worst && errors.length === 0 ? getLabel(worst) : (["Check the input", "warning"] as const);
  const renderError = (error: Message) =>
    renderLink(error, `${PANE_LABELS[error.pane]}, line ${error.line}: ${error.text}`, reveal);
  const hasHeadings = objects.length + errors.length > 1;
  const details = [
    ...renderList("Errors", "error", errors.map(renderError)),
    ...renderList("Settings", "warning", result.settingsWarnings),
    ...objects.map((object) => renderObject(object, hasHeadings, reveal)),
    ...renderList("Lookups", "", result.queryLog),
  ];
  return { label, tone, details };
}

export function listMarks({ errors, objects }: EvaluationResult): (Mark & { pane: Pane })[] {
  const getSeverity = (outcome: Outcome): Mark["severity"] =>
    outcome === "denied" ? "error" : outcome === "warned" || outcome === "notChecked" ? "warning" : "info";
  const violations = objects.flatMap((object) => object.violations);
  return [
    ...errors.map((error) => ({ ...error, severity: "error" as const })),
    ...violations.map(({ message, outcome }) => ({ ...message, severity: getSeverity(outcome) })),
  ];
}

/** Returns equal strings for two results that one description fits. */
export function summarizeResult({ errors, objects }: EvaluationResult): string {
  const summarizeObject = ({ title, outcome, phase, violations }: ObjectView) => [
    [title, outcome, phase],
    violations.map(({ outcome, message }) => [outcome, message.text]),
  ];
  return JSON.stringify([errors.length, objects.map(summarizeObject)]);
}

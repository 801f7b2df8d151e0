// The page reads input as `check` does. LIFECYCLE_GUARD names the command, if it is not the debug build.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempDisposableSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import {
  POD,
  listOutcomes,
  pasteText,
  readProjectFile,
  readReview,
  selectExample,
  testPage,
  waitForResult,
} from "./page.js";

const CLI = process.env.LIFECYCLE_GUARD ?? join(import.meta.dirname, "../../target/debug/lifecycle-guard");
const HOST_PID_POD = `${POD}  hostPID: true\n`;
const RECOMMENDED = readProjectFile("deploy/recommended.yaml");
const formatList = (...objects) =>
  `apiVersion: v1\nkind: List\nitems:\n${objects.map((object) => `- ${object.trim().replaceAll("\n", "\n  ")}\n`).join("")}`;

testPage("applies the default namespace and server defaults", async (page) => {
  const entry = "{name: pull, kinds: [Pod], path: 'spec.containers[*].imagePullPolicy', noneOf: [Always]}";
  await pasteText(page, "Object", POD);
  await pasteText(page, "Settings", `fields: [${entry}]`);
  await waitForResult(page, "Denied", "fields/pull: spec.containers[0].imagePullPolicy");
  await pasteText(page, "Settings", `fields: [${entry}]\nexemptNamespaces: [default]`);
  await waitForResult(page, "Accepted untouched", "exemptNamespaces");
});

testPage("applies the rules and selector of a policy resource, and rejects a misspelt key", async (page) => {
  await pasteText(page, "Settings", RECOMMENDED);
  await pasteText(page, "Object", HOST_PID_POD);
  await waitForResult(page, "Denied", "spec.hostPID");
  await pasteText(page, "Settings", RECOMMENDED.replace('["kube-system"', '["default"'));
  await waitForResult(page, "Accepted untouched", "do not match this request");
  await pasteText(page, "Settings", readProjectFile("examples/zone.yaml"));
  await waitForResult(page, "Accepted untouched", "do not match this request");
  await pasteText(page, "Settings", RECOMMENDED.replace("\n  settings:", "\n  setings:"));
  await waitForResult(page, "Check the input", "unknown field `setings`; did you mean `settings`?");
});

testPage("checks each item of a list, and reports a misspelt kind", async (page) => {
  await pasteText(page, "Object", formatList(POD, HOST_PID_POD));
  assert.deepEqual(await listOutcomes(page), ["defaulted", "denied"]);
  assert.equal(await page.textContent("#outcome"), "Denied");
  await pasteText(page, "Object", HOST_PID_POD.replace("Pod", "Pood"));
  await waitForResult(page, "Check the input", "Object, line 2: ", "did you mean `Pod`?");
});

testPage("reads several documents, a trailing separator and YAML 1.1 booleans", async (page) => {
  await pasteText(page, "Object", `${POD}  hostPID: no\n---\n${POD}  hostPID: yes\n---\n`);
  assert.deepEqual(await listOutcomes(page), ["defaulted", "denied"]);
});

testPage("reports each error at its line", async (page) => {
  for (const [label, text, message] of [
    ["Lookups", "images: []\nobject: []", "Lookups, line 2: unknown field `object`"],
    [
      "Settings",
      "mode: enforce\npodSecurity:\n  levle: baseline",
      "Settings, line 3: podSecurity.levle: unknown field `levle`; did you mean `level`?",
    ],
    ["Settings", "mode: enforce\nimages:\n  allow:\n    - *glob\n    - other\n", "Settings, line 4: "],
    ["Settings", "mode: enforce\nimages:\n  allow:\n    - */app:1\n    - other\n", "Settings, line 4: "],
    ["Settings", 'mode: enforce\nexemptNamespaces:\n  - "open\n  - other\nimages: {}\n', "Settings, line 3: "],
    ["Settings", 'mode: "enforce\npodSecurity:\n  level: "baseline"\n', "Settings, line 1: "],
    [
      "Settings",
      "mode: enforce\npodSecurity:\n  level: baseline\n    version: latest\nimages: {}\n",
      "Settings, line 4: ",
    ],
    ["Object", `${POD}---\n${POD}  hostPID: [a\n`, "Object, line 12: "],
    ["Object", " ", "Object, line 1: the input holds no object"],
  ]) {
    await pasteText(page, label, text);
    await waitForResult(page, "Check the input", message);
    await pasteText(page, label, label === "Object" ? POD : "{}");
  }
  await selectExample(page, "Bypass attempt: a new image");
  await pasteText(page, "Old object", `${POD}  hostPID: "true"`);
  await waitForResult(page, "Old object, line 6: old object: spec.hostPID: expected true or false");
});

function runCheck(settings, input) {
  using directory = mkdtempDisposableSync(join(tmpdir(), "playground-"));
  const file = join(directory.path, "settings.yaml");
  writeFileSync(file, settings);
  const output = spawnSync(CLI, ["check", "--settings", file, "--output", "json"], {
    input,
    encoding: "utf8",
  });
  assert.ok(output.stdout, output.stderr ?? output.error);
  return JSON.parse(output.stdout);
}

testPage("gives the same result as check", async (page) => {
  const manifests = [
    "argo-rollout",
    "finished-cronjob-pod",
    "helm-pull-preamble",
    "lower-case-kind",
    "misindented-containers",
    "misspelt-kind",
    "misspelt-spec-key",
    "single-quote-escape",
    "admission-policy-namespace/deployment",
  ].map((name) => readProjectFile(`cli/tests/inputs/${name}.yaml`));
  const reviews = ["pod-create-realistic", "pod-ephemeralcontainers-second", "cronjob-update-template", "node-delete"];
  const objects = reviews.slice(0, 3).map((name) => JSON.stringify(JSON.parse(readReview(name)).request.object));
  await pasteText(page, "Object", " ");
  const input = [...manifests, formatList(POD, HOST_PID_POD), ...objects, ...reviews.map(readReview)].join("\n---\n");
  await pasteText(page, "Object", input);
  const strict = "podSecurity: {level: restricted, action: warn}\nimages: {mustResolve: true}\nalwaysPullImages: true";
  for (const settings of [
    "{}",
    RECOMMENDED,
    readProjectFile("deploy/trial.yaml"),
    readProjectFile("examples/karydia.yaml"),
    strict,
  ]) {
    await pasteText(page, "Settings", settings);
    const report = runCheck(settings, input);
    assert.equal(report.errors.length, 3);
    assert.deepEqual(
      await listOutcomes(page),
      report.objects.map(({ outcome }) => outcome),
    );
    const messages = await page.locator("#result article .message").allTextContents();
    const violations = report.objects.flatMap(({ findings }) => findings.map(({ rule, path }) => `${rule}: ${path}`));
    assert.deepEqual(
      messages.map((message) => message.split(" ", 2).join(" ")),
      violations,
    );
    await waitForResult(page, ...report.errors.map(({ line }) => `Object, line ${line}: `));
  }
});

// The examples, the controls and the layout.

import assert from "node:assert/strict";
import { stringify } from "yaml";

import { POD, pasteText, readReview, saveScreenshot, selectExample, testPage, waitForResult } from "./page.js";

testPage("opens with an example and updates the result on typing", async (page) => {
  await waitForResult(page, "Phase: new", "+    seccompProfile:");
  await saveScreenshot(page, "first");
  await page.getByRole("textbox", { name: "Object", exact: true }).focus();
  await page.keyboard.press("ControlOrMeta+End");
  await page.keyboard.type("  hostPID: true");
  await waitForResult(page, "Denied", "podSecurity/hostNamespaces: spec.hostPID");
  assert.equal(await page.textContent("#object .cm-lintRange-error"), "hostPID: true");
  await page.getByLabel("defaults only").check();
  await waitForResult(page, "Accepted with a patch");
});

testPage("shows the expected result for each example", async (page) => {
  const expectedTexts = [
    ["Denied", "Phase: terminating", "podSecurity/privileged"],
    ["Denied", "fields/no-node-port: spec.type"],
    ["Accepted untouched", "Phase: terminating", "Skipped: the update only removes finalizers"],
    ["Denied", "fields/known-ami", "ConfigMap amis: found"],
    ["Accepted", "Phase: scheduled", "Ratcheted", "alwaysPullImages"],
    ["Denied", "demo/web (terminating)"],
    ["Accepted with a patch", "was not added", "-    - example.com/new"],
    ["Accepted with ratcheted violations", "Stored.", "podSecurity/privileged"],
    ["Accepted with ratcheted violations", "Phase: live", "podSecurity/privileged"],
    ["Denied", "fields/memory-limit: spec.containers[0].resources.limits.memory"],
    ["Denied", "fields/no-latest-tag: spec.containers[0].image"],
  ];
  assert.equal(await page.locator("#preset option").count(), expectedTexts.length + 1);
  for (const [index, texts] of expectedTexts.entries()) {
    await page.selectOption("#preset", { index: index + 1 });
    await waitForResult(page, ...texts);
    await saveScreenshot(page, `example-${index + 1}`);
  }
});

testPage("resolves lookups from the Lookups editor and shows exemptions", async (page) => {
  await pasteText(page, "Settings", "images: {mustResolve: true}");
  await waitForResult(page, "Not checked");
  await pasteText(page, "Lookups", "images: []");
  await waitForResult(page, "the registry has no such image");
  await pasteText(page, "Lookups", "images: [nginx:1.27]");
  await waitForResult(page, "Accepted", "docker.io/library/nginx:1.27: found");
  await pasteText(page, "Lookups", "unavailable: true");
  await waitForResult(page, "Not checked", "the lookups are set to unavailable");
  await pasteText(page, "Settings", "exemptions: [{users: [dev], rules: [podSecurity]}]");
  await pasteText(page, "Object", `${POD}  hostPID: true`);
  await waitForResult(page, "Exempt", "spec.hostPID");
});

testPage("expires an exemption by the browser's clock", async (page) => {
  const formatSettings = (expires) =>
    `exemptions: [{namespaces: [default], rules: [podSecurity], expires: ${expires}}]`;
  await pasteText(page, "Object", `${POD}  hostPID: true`);
  await pasteText(page, "Settings", formatSettings("2200-01-01"));
  await waitForResult(page, "Accepted", "Exempt");
  await pasteText(page, "Settings", formatSettings("2020-01-01"));
  await waitForResult(page, "Denied", "spec.hostPID", "2020-01-01");
});

testPage("ignores key order in an update", async (page) => {
  await page.selectOption("#operation", "UPDATE");
  await pasteText(page, "Object", POD);
  await pasteText(page, "Old object", POD.replace("name: app, image: nginx", "image: nginx, name: app"));
  await waitForResult(page, "Accepted untouched");
});

testPage("sends an update as a maintainer, and keeps that in the link", async (page) => {
  const formatDaemonSet = (image) =>
    stringify({
      apiVersion: "apps/v1",
      kind: "DaemonSet",
      metadata: { name: "agent" },
      spec: { template: { spec: { hostPID: true, containers: [{ name: "app", image }] } } },
    });
  await page.selectOption("#operation", "UPDATE");
  await pasteText(page, "Settings", "existingWorkloads: {}");
  await pasteText(page, "Old object", formatDaemonSet("agent:1"));
  await pasteText(page, "Object", formatDaemonSet("agent:2"));
  await waitForResult(page, "Denied", "spec.template.spec.hostPID");
  await page.getByLabel("as a maintainer").check();
  await waitForResult(page, "Accepted with ratcheted violations");

  await page.click("#share");
  const link = page.url();
  await page.goto("about:blank");
  await page.goto(link);
  await waitForResult(page, "Accepted with ratcheted violations");
  assert.ok(await page.isChecked("#maintainer"));
});

testPage("reaches every control by keyboard", async (page) => {
  const reached = new Set();
  for (let presses = 0; presses < 25; presses++) {
    await page.keyboard.press("Tab");
    reached.add(await page.evaluate(() => document.activeElement.id || document.activeElement.ariaLabel));
  }
  for (const control of ["preset", "share", "operation", "Object", "Old object", "mutateOnly", "Settings", "Lookups"]) {
    assert.ok(reached.has(control), control);
  }
});

for (const length of [40, 400]) {
  testPage(`patches a pod of ${length} containers and reports the time per key`, async (page, t) => {
    const pod = JSON.parse(readReview("pod-create-realistic")).request.object;
    pod.spec.containers = Array.from({ length }, (_, index) => ({ ...pod.spec.containers[0], name: `app-${index}` }));
    await pasteText(page, "Object", stringify(pod, { aliasDuplicateObjects: false }));
    await page
      .locator("#result ins", { hasText: "allowPrivilegeEscalation: false" })
      .nth(length - 1)
      .waitFor();
    await page.evaluate(() => performance.clearMeasures());
    await page.keyboard.type("# one key after another", { delay: 250 });
    const times = await page.evaluate(() => performance.getEntriesByName("update").map(({ duration }) => duration));
    t.diagnostic(
      `${JSON.stringify(pod).length} bytes: median ${times.sort((a, b) => a - b)[times.length >> 1].toFixed(0)} ms a key`,
    );
  });
}

testPage("shows the operation, subresource and user of a pasted review", async (page) => {
  const readControls = () => Promise.all(["#operation", "#subresource", "#user"].map((id) => page.inputValue(id)));
  const review = readReview("pod-ephemeralcontainers-second");
  await pasteText(page, "Object", `\ufeff${review.replaceAll("\n", "\r\n")}`);
  await waitForResult(page, "Denied", "spec.ephemeralContainers[0].securityContext.privileged");
  assert.deepEqual(await readControls(), [
    "UPDATE",
    "ephemeralcontainers",
    JSON.parse(review).request.userInfo.username,
  ]);
  assert.ok(await page.isDisabled("#operation"));
  await pasteText(page, "Object", POD);
  assert.deepEqual(await readControls(), ["CREATE", "", "dev"]);
});

testPage("shows that an old object is in use, and clears it with one click", async (page) => {
  assert.ok(await page.isHidden("#old-object-notice"));
  await selectExample(page, "OpenShift");
  await pasteText(page, "Object", POD);
  await page.getByText("the old object is in use").waitFor();
  await page.getByRole("button", { name: "Clear it" }).click();
  await waitForResult(page, "Accepted with a patch", "Phase: new");
  assert.equal(await page.textContent("#oldObject .cm-content"), "");
  assert.ok(await page.isHidden("#old-object-notice"));
});

testPage("removes the description of an example when the result changes", async (page) => {
  await page.getByRole("textbox", { name: "Object", exact: true }).focus();
  await page.keyboard.press("ControlOrMeta+End");
  await page.keyboard.type("# comment\n");
  assert.match(await page.textContent("#description"), /safe defaults/);
  await pasteText(page, "Object", `${POD}  hostPID: true`);
  assert.equal(await page.textContent("#description"), "");
});

testPage("selects and scrolls to the field of a clicked violation", async (page) => {
  await pasteText(page, "Object", `${POD}  hostPID: true\n${"# padding\n".repeat(300)}`);
  await page.getByRole("button", { name: /spec\.hostPID/ }).click();
  await page.waitForFunction(() => getSelection().toString() === "hostPID: true");
  await page.waitForFunction(() => {
    const { x, y, height } = getSelection().getRangeAt(0).getBoundingClientRect();
    return document
      .elementFromPoint(x + 5, y + height / 2)
      ?.closest("#object .cm-line")
      ?.textContent.includes("hostPID");
  });
});

testPage(
  "shows the whole result on a narrow, dark screen",
  async (page) => {
    await selectExample(page, "Kubermatic");
    await waitForResult(page, "Denied");
    await saveScreenshot(page, "narrow-dark");
    const bar = await page.locator("#show-result", { hasText: "Denied" }).boundingBox();
    assert.ok(bar.y + bar.height <= 800, "the outcome is visible while editing");
    await page.click("#show-result");
    await saveScreenshot(page, "narrow-dark-result");
    const { y, width } = await page.locator("#result").boundingBox();
    assert.ok(y >= 0 && y < 600 && width > 350);
    assert.ok(await page.$eval("#result", (result) => result.scrollHeight <= result.clientHeight));
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(20, 23, 28)");
  },
  { viewport: { width: 375, height: 800 }, colorScheme: "dark" },
);

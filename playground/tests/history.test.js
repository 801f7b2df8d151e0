// Links and the browser's history.

import assert from "node:assert/strict";

import { PAGE, POD, pasteText, selectExample, testPage, waitForResult } from "./page.js";

/** In the format of the first release, which must always open. */
const FIRST_RELEASE_HASH =
  "#N4Ig9gRgVgpgxgFxALhAQwA4EsBqMBOAzlmAHbIAEAbgIwA6pA1lqQCaUAKYrDAtjAjSs0g5AwoVSafpQA2LRjB6kJU-oQxo4MSqxi8wDDfDEqKACzCEEHAJIARSgnwBXGOIpwyglgUKmJCQBaSWkdCkwMD0CKLF40AHNw0gSWAA9kGgA6ACYAdgYQABpwWVYAeWh4JFRikEIBBBYEwhQQOMSYfwpgXhdrACUusFkqcOc3AF9CkoB3MHwytpcpKjQsWTQIWXCAMzRZBoYOpO6AbQBdBkhYRHOr0jqwDAIREkfUAGEBgFEAQQAKj86oQXBB8MMXPhtG06v0CG09FQ6gl8GAXBhWrUSn1BAgYOVSLIAJ4ofaHGCTIA";

const waitForObjectText = (page, text) => page.locator("#object", { hasText: text }).waitFor({ timeout: 15000 });

testPage("restores the state from a link, and shows pasted markup as text", async (page) => {
  const markup = "<img src=x onerror=alert(1)>é";
  await pasteText(page, "Object", POD.replace("name: app", `name: "${markup}", securityContext: {privileged: true}`));
  await waitForResult(page, markup);
  await page.click("#share");
  const link = page.url();
  await page.goto("about:blank");
  await page.goto(link);
  await waitForResult(page, "Denied", markup);
  assert.equal(await page.locator("#result img").count(), 0);

  await page.goto(link.slice(0, -40));
  await page.getByText("That link is damaged").waitFor();
});

testPage("opens a link of the first release", async (page) => {
  await page.goto(PAGE + FIRST_RELEASE_HASH);
  await waitForResult(page, "Denied", "spec.hostPID", "docker.io/library/nginx:1.27: not found");
  await waitForObjectText(page, "name: linked");
  assert.equal(await page.isChecked("#maintainer"), false);
});

testPage("restores edited text after choosing an example, Back and reload", async (page) => {
  await pasteText(page, "Object", `${POD}# first edit`);
  await selectExample(page, "Karydia");
  await waitForResult(page, "Accepted untouched");
  await page.goBack();
  await waitForObjectText(page, "# first edit");

  await pasteText(page, "Object", `${POD}# second edit`);
  await page.goBack();
  await waitForObjectText(page, "# first edit");
  await page.goForward();
  await waitForObjectText(page, "# second edit");

  await pasteText(page, "Object", POD);
  await page.keyboard.type("# third edit");
  await page.reload();
  await waitForObjectText(page, "# third edit");
});

testPage("returns to the example on Back after the first edit", async (page) => {
  await pasteText(page, "Object", `${POD}  hostPID: true`);
  await page.goBack();
  await waitForResult(page, "Accepted with a patch");
  await page.goForward();
  await waitForResult(page, "Denied");
});

// Drives the built page in Chromium: CHROMIUM, or `chromium` on PATH. SCREENSHOTS names a directory to save some in.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

export const PAGE = new URL("../dist/index.html", import.meta.url).href;
export const POD =
  "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers: [{name: app, image: nginx}]\n";

const executablePath =
  process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

export const readProjectFile = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
export const readReview = (name) => readProjectFile(`test_data/reviews/${name}.json`);

/** Runs `steps` on the page, which must log no error and request nothing but its own files. */
export function testPage(name, steps, options = {}) {
  test(name, async (t) => {
    const context = await browser.newContext({ viewport: { width: 1400, height: 800 }, ...options });
    t.after(() => context.close());
    const page = await context.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    page.on("request", (request) => /^(file|data):/.test(request.url()) || errors.push(request.url()));
    await page.goto(PAGE);
    await waitForResult(page, "Accepted with a patch");
    await steps(page, t);
    assert.deepEqual(errors, []);
  });
}

export async function waitForResult(page, ...texts) {
  const hasAll = (texts) => texts.every((text) => document.getElementById("result").textContent.includes(text));
  await page.waitForFunction(hasAll, texts, { timeout: 15000 }).catch(async () => {
    assert.fail(`${JSON.stringify(texts)} is not in: ${await page.textContent("#result")}`);
  });
}

/** Replaces the text of an editor, and waits until the result is updated. */
export async function pasteText(page, label, text) {
  await page.getByRole("textbox", { name: label, exact: true }).focus();
  await page.keyboard.press("ControlOrMeta+a");
  await page.evaluate(async (text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", text);
    document.activeElement.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    await new Promise(requestAnimationFrame);
  }, text);
}

export async function selectExample(page, titlePrefix) {
  const titles = await page.locator("#preset option").allTextContents();
  await page.selectOption("#preset", { index: titles.findIndex((title) => title.startsWith(titlePrefix)) });
}

export const listOutcomes = (page) =>
  page.locator("#result article").evaluateAll((articles) => articles.map((article) => article.dataset.outcome));

export async function saveScreenshot(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png` });
}

// Pages written by the built warpmeter, opened from disk in the system's Chromium.

import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const repository = resolve(import.meta.dirname, "../..");
const program = process.env.WARPMETER ?? join(repository, "build/bin/warpmeter");

export function launch() {
  const executablePath = process.env.PATH.split(delimiter)
    .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
    .find(existsSync);
  if (!executablePath) throw new Error("There is no chromium on the path.");
  return chromium.launch({ executablePath });
}

export function writePage(output, ...words) {
  execFileSync(program, ["view", "--no-open", "-o", output, ...words], { stdio: "pipe" });
  return pathToFileURL(output).href;
}

/** Resolves once whatever was asked for has been drawn. */
export function drawn(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}

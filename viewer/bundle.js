// node bundle.js OUT bundles src/ into the first part of an HTML page, which warpmeter embeds.

import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const { outputFiles, metafile } = await build({
  entryPoints: ["src/main.tsx", "src/style.css"],
  bundle: true,
  minify: true,
  metafile: true,
  write: false,
  outdir: "out",
  target: "es2022",
  legalComments: "none",
});
const output = (ending) => outputFiles.find((file) => file.path.endsWith(ending)).text;
const script = output(".js");

// Every page contains a copy of these libraries, so it carries their licences.
const bundled = Object.values(metafile.outputs).flatMap(({ inputs }) =>
  Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0),
);
const folders = new Set(bundled.map((path) => path.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0]));
folders.delete(undefined);
const licences = [...folders].sort().map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.split("node_modules/").pop()}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
});

// Nothing can be fetched, and no script but this one can run.
const hash = createHash("sha256").update(script).digest("base64");
const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${hash}'`;

writeFileSync(
  process.argv[2],
  `
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>warpmeter</title>
<!--\n${licences.join("\n").replaceAll("--", "- -")}-->
<style>${output(".css")}</style>
<script type="module">${script}</script>
<div id="app"><p class="empty">Loading. This page needs JavaScript.</p></div>
`,
);

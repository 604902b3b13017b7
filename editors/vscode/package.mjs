// Usage: node package.mjs [--binary FILE] [--target PLATFORM] [--out FILE]
// Builds a .vsix around the server's binary, by default a release build for this machine.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { createVSIX } from '@vscode/vsce';
import { build } from 'esbuild';

const here = import.meta.dirname;
const root = path.join(here, '../..');
const text = { type: 'string' };
const { values } = parseArgs({ options: { binary: text, target: text, out: text } });
if (values.target && !values.binary) throw new Error('--target needs the --binary that was built for it');
const target = values.target ?? hostTarget();
const out = path.resolve(values.out ?? path.join(root, `target/secondlook-${target}.vsix`));

const stage = fs.mkdtempSync(path.join(os.tmpdir(), 'secondlook-vsix-'));
try {
  const binary = path.join(stage, 'bin', target.startsWith('win32') ? 'secondlook.exe' : 'secondlook');
  fs.cpSync(values.binary ?? buildServer(), binary, { dereference: true });
  fs.chmodSync(binary, 0o755);
  // vsce refuses types that are newer than the oldest VS Code, although only optional features use them.
  const manifest = JSON.parse(fs.readFileSync(path.join(here, 'package.json'), 'utf8'));
  fs.writeFileSync(path.join(stage, 'package.json'), JSON.stringify({ ...manifest, devDependencies: undefined }, null, 2));
  for (const name of ['README.md', 'walkthrough', 'decisions.css', 'icons', '../../LICENSE']) {
    fs.cpSync(path.join(here, name), path.join(stage, path.basename(name)), { recursive: true });
  }
  const { metafile } = await build({
    absWorkingDir: here,
    entryPoints: ['src/extension.ts'],
    outfile: path.join(stage, 'extension.js'),
    bundle: true,
    platform: 'node',
    target: 'node20',
    external: ['vscode'],
    metafile: true,
  });
  fs.writeFileSync(path.join(stage, 'ThirdPartyNotices.txt'), licences(Object.keys(metafile.inputs)));
  // The stage holds nothing else, but vsce warns when it finds no such list.
  fs.writeFileSync(path.join(stage, '.vscodeignore'), '');
  fs.mkdirSync(path.dirname(out), { recursive: true });
  await createVSIX({ cwd: stage, packagePath: out, target, dependencies: false, allowMissingRepository: true });
} finally {
  fs.rmSync(stage, { recursive: true });
}

function hostTarget() {
  const isMusl = process.platform === 'linux' && !process.report.getReport().header.glibcVersionRuntime;
  return `${isMusl ? 'alpine' : process.platform}-${process.arch === 'arm' ? 'armhf' : process.arch}`;
}

function buildServer() {
  const command = ['build', '--release', '--locked', '--message-format=json-render-diagnostics'];
  const messages = execFileSync('cargo', command, { cwd: root, stdio: ['ignore', 'pipe', 'inherit'], maxBuffer: Infinity });
  return messages.toString().trim().split('\n').map((line) => JSON.parse(line)).findLast((it) => it.executable).executable;
}

/** Bundling drops the licence files, which must travel with the code. */
function licences(inputs) {
  const packages = new Set(inputs.flatMap((file) => file.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []));
  const notice = (folder) => {
    const name = fs.readdirSync(path.join(here, folder)).find((it) => /^licen[cs]e/i.test(it));
    return `${path.basename(folder)}\n\n${fs.readFileSync(path.join(here, folder, name), 'utf8')}`;
  };
  return [...packages].map(notice).join('\n\n');
}

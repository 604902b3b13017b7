// code-server with the extension installed, and a Chromium that can reach nothing else.
const { execFileSync, spawn } = require('node:child_process');
const { randomUUID } = require('node:crypto');
const fs = require('node:fs');
const path = require('node:path');
const readline = require('node:readline');
const { chromium } = require('playwright-core');

/** Only a failing test waits this long. */
const PATIENCE_MS = 100_000;
const data = path.join(process.env.HOME, 'code-server');
const SETTINGS = {
  'chat.disableAIFeatures': true,
  'comments.openView': 'never',
  'editor.minimap.enabled': false,
  'editor.quickSuggestions': { other: 'off' },
  'extensions.autoCheckUpdates': false,
  'extensions.ignoreRecommendations': true,
  'files.autoSave': 'off',
  'remote.autoForwardPorts': false,
  'security.workspace.trust.startupPrompt': 'always',
  'telemetry.telemetryLevel': 'off',
  'window.commandCenter': false,
  'window.title': '${activeEditorShort}',
  'workbench.colorTheme': 'Dark Modern',
  'workbench.editor.useModal': 'off',
  'workbench.enableExperiments': false,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.startupEditor': 'none',
};

/** Where a remote window keeps the settings of `machine` scope. */
const machineSettings = path.join(data, 'Machine/settings.json');

function writeJson(file, value) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, JSON.stringify(value));
}

/** `cleanups` gains what must be undone, in order of starting. */
async function start(vsix, cleanups) {
  writeJson(path.join(data, 'User/settings.json'), SETTINGS);
  writeJson(machineSettings, {});
  // Extensions get a login shell's environment, and Debian's sets PATH anew.
  fs.writeFileSync(path.join(process.env.HOME, '.profile'), 'export PATH="$TEST_PATH"\n');
  const password = randomUUID();
  const env = { ...process.env, EXTENSIONS_GALLERY: '{}', PASSWORD: password, TEST_PATH: process.env.PATH };
  const common = ['--user-data-dir', data, '--disable-telemetry', '--disable-update-check'];
  fs.cpSync(path.join(__dirname, 'test-models'), path.join(data, 'extensions/tests.test-models-1.0.0'), { recursive: true });
  execFileSync('code-server', [...common, '--install-extension', vsix], { env });

  const serving = [...common, '--bind-addr', '127.0.0.1:0', '--disable-proxy'];
  const server = spawn('code-server', serving, { env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
  cleanups.push(() => process.kill(-server.pid, 'SIGKILL'));
  const browser = await chromium.launch({
    executablePath: execFileSync('sh', ['-c', 'command -v chromium']).toString().trim(),
    chromiumSandbox: process.getuid() !== 0,
    args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
  cleanups.push(() => browser.close());
  const origin = await address(server);

  const context = await browser.newContext({ viewport: { width: 1360, height: 640 }, reducedMotion: 'reduce' });
  context.setDefaultTimeout(PATIENCE_MS);
  const requests = [];
  context.on('request', (request) => requests.push(request.url()));
  await context.request.post(`${origin}/login`, { form: { password }, maxRedirects: 0 });
  const page = await context.newPage();
  await page.goto(`${origin}/?folder=${encodeURIComponent(process.cwd())}`);
  const foreignRequests = () => requests.filter((url) => /^https?:/.test(url) && !url.startsWith(`${origin}/`));
  return { page, foreignRequests, setMachineSettings: (settings) => writeJson(machineSettings, settings) };
}

async function address(server) {
  for await (const line of readline.createInterface(server.stdout)) {
    const [origin] = line.match(/http:\/\/127\.0\.0\.1:\d+/) ?? [];
    if (!origin) continue;
    setImmediate(() => server.stdout.resume());
    return origin;
  }
  throw new Error('code-server ended before it listened');
}

module.exports = { start };

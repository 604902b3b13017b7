// Usage: sdk.cjs SDK TARGET. TARGET is the server's program, or its URL with the token in TOKEN.
const assert = require('node:assert/strict');

const [sdk, target] = process.argv.slice(2);
const about = { name: 'test', version: '1' };
const capabilities = { elicitation: { form: {} } };

async function connect(onQuestion) {
  const isCurrent = sdk === 'current';
  const from = (part) => require(isCurrent ? '@modelcontextprotocol/client' : `@modelcontextprotocol/sdk/client/${part}.js`);
  const { StdioClientTransport } = require(isCurrent ? '@modelcontextprotocol/client/stdio' : '@modelcontextprotocol/sdk/client/stdio.js');
  const { Client } = from('index');
  const client = new Client(about, { capabilities, versionNegotiation: { mode: { pin: '2026-07-28' } } });
  client.setRequestHandler(isCurrent ? 'elicitation/create' : require('@modelcontextprotocol/sdk/types.js').ElicitRequestSchema, onQuestion);
  const requestInit = { headers: { Authorization: `Bearer ${process.env.TOKEN}` } };
  await client.connect(
    target.startsWith('http:')
      ? new (from('streamableHttp').StreamableHTTPClientTransport)(new URL(target), { requestInit })
      : new StdioClientTransport({ command: target, args: ['mcp'], env: process.env }),
  );
  return client;
}

async function main() {
  const questions = [];
  const client = await connect((request) => {
    questions.push(request.params.message);
    return { action: 'accept', content: {} };
  });
  const call = async (name, input) => (await client.callTool({ name, arguments: input })).structuredContent;

  const { tools } = await client.listTools();
  assert.deepEqual(tools.map((tool) => tool.name), (await call('server_info', {})).tools);
  assert.equal((await call('apply_patch', { patch: '--- /dev/null\n+++ b/a.txt\n@@ -0,0 +1 @@\n+hello\n' })).ok, true);
  assert.equal((await call('git_status', {})).entries[0].path, 'a.txt');
  assert.equal((await call('read_file', { path: '../a' })).error.code, 'PATH_OUTSIDE_WORKSPACE');

  const command = { cmd: 'echo $(cat a.txt)', yield_time_ms: 30000 };
  assert.equal((await call('exec_command', command)).error.code, 'PERMISSION_REQUIRED');
  const request = { tool_name: 'exec_command', permission: 'shell_expansion', reason: 'To greet.', arguments: command };
  assert.equal((await call('request_permissions', request)).status, 'granted');
  assert.equal((await call('exec_command', command)).stdout, 'hello\n');
  assert.equal(questions.length, 1);
  assert.match(questions[0], /echo \$\(cat a\.txt\)/);
  await client.close();
  console.log('done');
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});

// A provider of one language model, as Copilot is. Its replies come from the server at MODEL_URL.
const vscode = require('vscode');

const MODEL = {
  id: 'lent',
  name: 'Lent',
  family: 'lent',
  version: '1',
  maxInputTokens: 100_000,
  maxOutputTokens: 4_000,
  capabilities: { toolCalling: true },
};

async function respond(_model, messages, { tools }, progress) {
  const body = JSON.stringify({ messages: messages.map(plain), tools });
  const reply = await (await fetch(`${process.env.MODEL_URL}/turn`, { method: 'POST', body })).json();
  if (reply.error) throw Object.assign(new Error(reply.error), { name: 'ChatQuotaExceeded' });
  progress.report(new vscode.LanguageModelTextPart('Let me see.'));
  progress.report(new vscode.LanguageModelToolCallPart(`call${messages.length}`, reply.name, reply.arguments));
  progress.report(vscode.LanguageModelDataPart.json({ prompt_tokens: 4_000, completion_tokens: 200 }, 'usage'));
}

function plain({ role, content }) {
  // code-server also takes a system message, which VS Code refuses.
  const name = { 1: 'user', 2: 'assistant' }[role];
  if (!name) throw new Error(`there is no role ${role}`);
  const parts = content.map((part) => part.value ?? { id: part.callId, name: part.name, result: part.content?.[0].value });
  return { role: name, parts };
}

exports.activate = () => {
  vscode.lm.registerLanguageModelChatProvider('scripted', {
    provideLanguageModelChatInformation: () => [MODEL],
    provideLanguageModelChatResponse: respond,
    provideTokenCount: () => 1,
  });
};

// Relays the server's requests to VS Code's language models. The agent's loop stays in the server.
import * as vscode from 'vscode';
import type { ModelInfo, ModelMessage, ModelReply, ModelRequest } from './protocol';

const JUSTIFICATION = 'secondlook sends your changed code to this model, to review and fix it.';

export async function listModels(): Promise<ModelInfo[]> {
  // Before 1.95, an extension cannot give a model tools.
  if (!('LanguageModelToolCallPart' in vscode)) return [];
  const models = await vscode.lm.selectChatModels();
  return models.map(({ vendor, id, family, maxInputTokens }) => ({ vendor, id, family, maxInputTokens }));
}

/** A failure is a reply too, since the server explains it by its code. */
export async function askModel(
  access: vscode.LanguageModelAccessInformation,
  request: ModelRequest,
  cancelled: vscode.CancellationToken,
): Promise<ModelReply> {
  try {
    const [model] = await vscode.lm.selectChatModels({ vendor: request.vendor, id: request.model });
    if (!model) throw vscode.LanguageModelError.NotFound('it is no longer on offer');
    // The first request shows a dialog, which must not follow a mere save.
    if (!request.mayAskConsent && !access.canSendRequest(model)) {
      throw vscode.LanguageModelError.NoPermissions('secondlook has no permission to use it yet');
    }
    const options = { justification: JUSTIFICATION, tools: request.tools };
    return await collect(await model.sendRequest(request.messages.map(chatMessage), options, cancelled));
  } catch (error) {
    if (!(error instanceof Error)) return { error: { code: '', message: String(error) } };
    // Copilot's own errors are told apart by their names.
    const isKnown = error instanceof vscode.LanguageModelError && error.code !== 'Unknown';
    const { name } = error.cause instanceof Error ? error.cause : error;
    return { error: { code: isKnown ? error.code : name, message: error.message } };
  }
}

function chatMessage({ role, text, calls = [], results = [] }: ModelMessage): vscode.LanguageModelChatMessage {
  const words = text ? [new vscode.LanguageModelTextPart(text)] : [];
  if (role === 'assistant') {
    const made = calls.map((call) => new vscode.LanguageModelToolCallPart(call.id, call.name, call.arguments));
    return vscode.LanguageModelChatMessage.Assistant([...words, ...made]);
  }
  const answers = results.map(({ id, text }) => new vscode.LanguageModelToolResultPart(id, [new vscode.LanguageModelTextPart(text)]));
  return vscode.LanguageModelChatMessage.User([...answers, ...words]);
}

async function collect(response: vscode.LanguageModelChatResponse): Promise<ModelReply> {
  const reply: ModelReply & Required<Pick<ModelReply, 'text' | 'calls'>> = { text: '', calls: [] };
  for await (const part of response.stream) {
    if (part instanceof vscode.LanguageModelTextPart) {
      reply.text += part.value;
    } else if (part instanceof vscode.LanguageModelToolCallPart) {
      reply.calls.push({ id: part.callId, name: part.name, arguments: part.input });
    } else if (isUsage(part)) {
      reply.usage = JSON.parse(new TextDecoder().decode(part.data)) as object;
    }
  }
  return reply;
}

/** Copilot reports token counts in a data part, whose class older versions of VS Code lack. */
function isUsage(part: unknown): part is { data: Uint8Array } {
  return typeof part === 'object' && part !== null && 'mimeType' in part && part.mimeType === 'usage';
}

// The first run: choosing a model, and keeping its key.
import * as vscode from 'vscode';
import type { FoundModel } from './protocol';
import type { Server } from './server';
import { API_KEY, usersText } from './settings';
import { inert } from './text';

const TITLE = 'Set Up a Model';
const PROVIDERS = [
  { label: 'Anthropic', id: 'anthropic' },
  { label: 'OpenAI', id: 'openai' },
  { label: 'Ollama', id: 'ollama' },
  { label: 'OpenAI-compatible', id: 'openai-compatible', description: 'such as llama-server or vLLM' },
];

/** VS Code opens the walkthrough by itself only in the window that installed the extension. */
export async function welcome(context: vscode.ExtensionContext): Promise<void> {
  if (context.globalState.get('welcomed')) return;
  await context.globalState.update('welcomed', true);
  if (await vscode.window.showInformationMessage('secondlook is ready to review your changes.', 'Get Started')) {
    await vscode.commands.executeCommand('workbench.action.openWalkthrough', `${context.extension.id}#start`);
  }
}

/** Nothing is stored until every step is answered. */
export async function setUpModel(secrets: vscode.SecretStorage, server: Server): Promise<void> {
  const found = ((await server.execute('findModels')) ?? []) as FoundModel[];
  const rows = found.map((choice) => {
    const [label = '', ...rest] = choice.label.split(', ');
    return { label, description: rest.join(', '), choice };
  });
  const picked = await vscode.window.showQuickPick([...rows, ...PROVIDERS], { title: TITLE, placeHolder: 'Who serves the model?' });
  if (picked) await ('choice' in picked ? useFound(server, picked.choice) : useProvider(secrets, server, picked));
}

export async function setKey(secrets: vscode.SecretStorage): Promise<void> {
  const title = 'Set or Remove the API Key';
  const remove = 'Remove the Stored Key';
  const step = (await secrets.get(API_KEY)) ? await vscode.window.showQuickPick(['Replace the Stored Key', remove], { title }) : '';
  if (step === remove) await secrets.delete(API_KEY);
  else if (step !== undefined) await keep(secrets, await askForKey(secrets, title));
}

async function useFound(server: Server, { model, needsName }: FoundModel): Promise<void> {
  // Only VS Code can reach its own models, so that choice stays out of the file that the terminal reads too.
  if (model.provider === 'vscode') {
    await server.inTurn(() => storeModel({ provider: model.provider, baseUrl: '', name: model.name ?? '' }));
    await testing(() => server.execute('testModel', { wait: true }));
    return;
  }
  const name = needsName ? await vscode.window.showInputBox({ title: TITLE, prompt: "The model's name.", ignoreFocusOut: true }) : model.name;
  if (name === undefined) return;
  const again = [{ title: TITLE, command: 'secondlook.model.setUp' }];
  const saved = (await testing(() => server.execute('setUp', { model: { ...model, name } }, again))) as
    | { description: string; callsTools: boolean }
    | undefined;
  if (!saved) return;
  // These would override the file.
  await server.inTurn(() => storeModel({ provider: '', baseUrl: '', name: '' }));
  const outcome = saved.callsTools ? 'it works' : 'it answers, but calls no tools and so cannot fix';
  void vscode.window.showInformationMessage(`secondlook: ${outcome}: ${inert(saved.description)}`);
}

async function useProvider(secrets: vscode.SecretStorage, server: Server, provider: (typeof PROVIDERS)[number]): Promise<void> {
  const input = (key: string, prompt: string, isNeeded: boolean) =>
    vscode.window.showInputBox({
      title: TITLE,
      prompt: isNeeded ? prompt : `${prompt} Leave it empty for the default.`,
      value: usersText('model.provider') === provider.id ? usersText(key) : '',
      validateInput: (text) => (isNeeded && !text.trim() ? `${provider.label} has no default for this.` : undefined),
      ignoreFocusOut: true,
    });
  const baseUrl = await input('model.baseUrl', 'The base URL.', provider.id === 'openai-compatible');
  if (baseUrl === undefined) return;
  const name = await input('model.name', "The model's name.", provider.id !== 'anthropic');
  if (name === undefined) return;
  const key = await askForKey(secrets, TITLE);
  if (key === undefined) return;

  // No server may start halfway, with the old key and the new endpoint.
  await server.inTurn(async () => {
    await storeModel({ provider: provider.id, baseUrl, name });
    await keep(secrets, key);
  });
  await testing(() => server.execute('testModel', { wait: true }));
}

function testing(test: () => Promise<unknown>): Thenable<unknown> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Notification, title: 'secondlook is testing the model' }, test);
}

async function storeModel(values: Record<'provider' | 'baseUrl' | 'name', string>): Promise<void> {
  const settings = vscode.workspace.getConfiguration('secondlook.model');
  for (const [setting, value] of Object.entries(values)) {
    await settings.update(setting, value.trim() || undefined, vscode.ConfigurationTarget.Global);
  }
}

async function askForKey(secrets: vscode.SecretStorage, title: string): Promise<string | undefined> {
  const empty = (await secrets.get(API_KEY)) ? 'keep the stored key, and use it for this model' : 'store none';
  const prompt = `The API key, for VS Code's secret storage. Leave it empty to ${empty}.`;
  return vscode.window.showInputBox({ title, prompt, password: true, ignoreFocusOut: true });
}

async function keep(secrets: vscode.SecretStorage, key = ''): Promise<void> {
  if (key.trim()) await secrets.store(API_KEY, key.trim());
}

// `secondlook/ask`: approvals, trust, and whatever an agent or a command wants to know.
import * as vscode from 'vscode';
import type { Action, Decisions } from './decisions';
import type { Question } from './protocol';
import { inert } from './text';

/** What an input box can show in full. */
const PROMPT_CHARACTERS = 200;

/** No answers means no. */
export async function ask(decisions: Decisions, asked: Question, withdrawn: vscode.CancellationToken): Promise<string[]> {
  const { question, options, several, freeText } = asked;
  const type = async (prompt?: string) => {
    const text = await vscode.window.showInputBox({ title: 'secondlook', prompt, ignoreFocusOut: true }, withdrawn);
    return text === undefined ? undefined : [text];
  };
  if (options.length === 0 && question.length <= PROMPT_CHARACTERS && !question.includes('\n')) {
    return (await type(inert(question))) ?? [];
  }

  const pick = () => vscode.window.showQuickPick(options, { title: 'secondlook', canPickMany: true }, withdrawn);
  const buttons: Action[] = [];
  const answers = new Promise<string[]>((resolve) => {
    // Escaping from a picker or an input box leaves the question open.
    const offer = (label: string, get: () => Thenable<string[] | undefined> | string[]) =>
      buttons.push({ label, run: () => Promise.resolve(get()).then((given) => given && resolve(given)) });
    if (several && options.length > 0) offer('Choose...', pick);
    else for (const option of options) offer(option, () => [option]);
    if (freeText) offer('Type an Answer...', type);
    offer('Decline', () => []);
    withdrawn.onCancellationRequested(() => resolve([]));
  });
  return decisions.during({ title: 'secondlook asks', text: question, buttons }, answers);
}

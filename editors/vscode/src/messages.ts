// `secondlook/message`: a notification whose buttons run the server's commands.
import * as vscode from 'vscode';
import { type Command, MessageType } from 'vscode-languageclient/node';
import type { Message } from './protocol';

export async function showMessage({ type, text, buttons }: Message): Promise<void> {
  const { showErrorMessage, showWarningMessage, showInformationMessage } = vscode.window;
  const show = type === MessageType.Error ? showErrorMessage : type === MessageType.Warning ? showWarningMessage : showInformationMessage;
  const button = await show(`secondlook: ${withSettingTitles(text)}`, ...buttons);
  if (button) await press(button);
}

export function press({ command, arguments: given = [] }: Command): Thenable<unknown> {
  return vscode.commands.executeCommand(command, ...(given as unknown[]));
}

/** Names each setting as the settings editor does: `limits.daily_usd` is "Limits: Daily Usd". */
export function withSettingTitles(text: string): string {
  const capitalized = (words: string) => words.replace(/(^|_)(.)/g, (_, gap: string, letter: string) => `${gap && ' '}${letter.toUpperCase()}`);
  return text.replace(/`([a-z_]+)\.([a-z_]+)`/g, (whole, section: string, name: string) =>
    vscode.workspace.getConfiguration('secondlook').has(camelCase(`${section}.${name}`)) ? `"${capitalized(section)}: ${capitalized(name)}"` : whole,
  );
}

/** `key` is spelled as in the server's own settings file. */
export function openSetting(key = ''): Thenable<unknown> {
  // A remote window lists the settings of `machine` scope apart from the user's.
  const open = vscode.env.remoteName ? 'workbench.action.openRemoteSettings' : 'workbench.action.openSettings';
  return vscode.commands.executeCommand(open, { query: `secondlook.${camelCase(key)}` });
}

function camelCase(key: string): string {
  return key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

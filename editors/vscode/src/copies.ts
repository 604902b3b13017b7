// Read-only documents for threads that have no editor to appear in. VS Code draws no thread in a
// notebook's cell, so that gets a copy of the cell. An answer about no code gets an empty one.
import * as path from 'node:path';
import * as vscode from 'vscode';
import { cellOf } from './notebooks';

const SCHEME = 'secondlook-thread';

export function provideCopies(): vscode.Disposable {
  const changed = new vscode.EventEmitter<vscode.Uri>();
  return vscode.Disposable.from(
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: changed.event,
      provideTextDocumentContent: (uri) => original(uri)?.getText() ?? '',
    }),
    vscode.workspace.onDidChangeTextDocument(({ document }) => cellOf(document.uri) && changed.fire(threadDocument(document.uri))),
  );
}

/** The document that shows a thread about the code in `uri`. */
export function threadDocument(uri: vscode.Uri): vscode.Uri {
  const cell = cellOf(uri);
  const name = cell && `${path.posix.basename(cell.notebook.uri.path)}, cell ${cell.index + 1}`;
  return name ? vscode.Uri.from({ scheme: SCHEME, path: `/${name}`, query: uri.toString() }) : uri;
}

export function emptyDocument(id: string): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: '/Answer', fragment: id });
}

/** Brings a thread into view, without taking the keyboard. */
export async function reveal({ uri, range }: vscode.CommentThread): Promise<void> {
  const editor = vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === uri.toString());
  if (editor) {
    editor.revealRange(range);
    return;
  }
  const language = uri.scheme === SCHEME && original(uri)?.languageId;
  if (language) await vscode.languages.setTextDocumentLanguage(await vscode.workspace.openTextDocument(uri), language);
  await vscode.commands.executeCommand('vscode.open', uri, { selection: range, preserveFocus: true, viewColumn: vscode.ViewColumn.Beside });
}

/** Does nothing for a document of the user's. */
export function closeCopy(uri: vscode.Uri): void {
  if (uri.scheme !== SCHEME) return;
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  const own = tabs.filter(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri.toString());
  void vscode.window.tabGroups.close(own, true);
}

function original(copy: vscode.Uri): vscode.TextDocument | undefined {
  return copy.query ? cellOf(vscode.Uri.parse(copy.query))?.document : undefined;
}

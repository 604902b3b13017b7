// Tells the server the cells of each open Jupyter notebook, which is not a text document here.
import * as vscode from 'vscode';
import type { LanguageClient } from 'vscode-languageclient/node';
import * as protocol from './protocol';

export const CELL_SCHEME = 'vscode-notebook-cell';

/** Keeps a running server up to date until the result is disposed. */
export function syncNotebooks(client: LanguageClient): vscode.Disposable {
  const { workspace } = vscode;
  for (const notebook of workspace.notebookDocuments) void send(client, notebook);
  return vscode.Disposable.from(
    workspace.onDidOpenNotebookDocument((notebook) => send(client, notebook)),
    workspace.onDidSaveNotebookDocument((notebook) => send(client, notebook, 'saved')),
    workspace.onDidCloseNotebookDocument((notebook) => send(client, notebook, 'closed')),
    workspace.onDidChangeNotebookDocument(({ notebook, contentChanges }) => contentChanges.length > 0 && send(client, notebook)),
    workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
      const notebook = contentChanges.length > 0 && cellOf(document.uri)?.notebook;
      if (notebook) void send(client, notebook);
    }),
  );
}

/** Shows a notebook that is about to be edited, without taking the keyboard. */
export async function openNotebook(client: LanguageClient, uri: string): Promise<null> {
  const notebook = await vscode.workspace.openNotebookDocument(vscode.Uri.parse(uri));
  await vscode.window.showNotebookDocument(notebook, { preserveFocus: true, preview: false, viewColumn: vscode.ViewColumn.Beside });
  await send(client, notebook);
  return null;
}

export function cellOf(uri: vscode.Uri): vscode.NotebookCell | undefined {
  if (uri.scheme !== CELL_SCHEME) return undefined;
  const cells = vscode.workspace.notebookDocuments.flatMap((notebook) => notebook.getCells());
  return cells.find(({ document }) => document.uri.toString() === uri.toString());
}

async function send(client: LanguageClient, notebook: vscode.NotebookDocument, event?: 'saved' | 'closed'): Promise<void> {
  if (notebook.uri.scheme !== 'file' || !/\.ipynb$/i.test(notebook.uri.path)) return;
  const cell = ({ document }: vscode.NotebookCell) => ({
    uri: document.uri.toString(),
    version: document.version,
    language: document.languageId,
    text: document.getText(),
  });
  const cells = event === 'closed' ? null : notebook.getCells().map(cell);
  await client.sendNotification(protocol.notebook, { uri: notebook.uri.toString(), cells, saved: event === 'saved' });
}

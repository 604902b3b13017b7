// The view of dismissed findings, from which they are brought back.
import * as vscode from 'vscode';
import { allRows } from './findings';
import type { Dismissal } from './protocol';
import type { Server } from './server';

/** Returns a function that lists them anew. */
export function showDismissed(context: vscode.ExtensionContext, server: Server): () => void {
  const changed = new vscode.EventEmitter<undefined>();
  const view = vscode.window.createTreeView<Dismissal>('secondlook.dismissed', {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: async (parent) => (parent ? [] : (((await server.lookUp('listDismissed')) ?? []) as Dismissal[])),
      getTreeItem: item,
    },
  });
  const refresh = () => changed.fire(undefined);
  let shown = '';
  // The terminal, or a teammate's commit, may dismiss one too.
  const watching = vscode.languages.onDidChangeDiagnostics(() => {
    const ids = allRows().map(({ diagnostic }) => diagnostic?.data?.id).join();
    if (ids !== shown) refresh();
    shown = ids;
  });
  context.subscriptions.push(view, watching, view.onDidChangeVisibility(refresh));
  return refresh;
}

function item({ uri, path, title, reason, private: isPrivate }: Dismissal): vscode.TreeItem {
  const row = new vscode.TreeItem(`${path.replace(/.*\//, '')}: ${title}`);
  row.description = reason;
  row.tooltip = [title, path, `Dismissed ${isPrivate ? 'for you only' : 'for the team'}`, reason].join('\n').trim();
  row.iconPath = new vscode.ThemeIcon(isPrivate ? 'person' : 'organization');
  row.command = { title: 'Open', command: 'vscode.open', arguments: [vscode.Uri.parse(uri)] };
  return row;
}

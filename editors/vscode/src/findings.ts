// The findings view: the server's diagnostics, by file.
import * as path from 'node:path';
import * as vscode from 'vscode';
import { cellOf } from './notebooks';

/** By `DiagnosticSeverity`. */
export const SEVERITIES = [
  { icon: 'error', color: 'problemsErrorIcon.foreground', name: 'Critical' },
  { icon: 'warning', color: 'problemsWarningIcon.foreground', name: 'Warnings' },
  { icon: 'info', color: 'problemsInfoIcon.foreground', name: 'Suggestions' },
] as const;

type Finding = vscode.Diagnostic & { data?: { id?: string } };

/** A file, or a finding in the file or cell that `uri` names. */
export interface Row {
  uri: vscode.Uri;
  diagnostic?: Finding;
}

export function allRows(): Row[] {
  return vscode.languages.getDiagnostics().flatMap(([uri, diagnostics]) => diagnostics.filter(isOurs).map((diagnostic) => ({ uri, diagnostic })));
}

export function showFindings(context: vscode.ExtensionContext): void {
  const changed = new vscode.EventEmitter<undefined>();
  const view = vscode.window.createTreeView<Row>('secondlook.findings', {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: (file) => (file ? findingsIn(file.uri) : files()),
      getTreeItem: ({ uri, diagnostic }) => (diagnostic ? findingItem(uri, diagnostic) : fileItem(uri)),
    },
  });
  let shown = '';
  const watching = vscode.languages.onDidChangeDiagnostics(() => {
    // The same findings come again when their file is opened, and a row loses a click while it is drawn anew.
    const rows = files().flatMap(({ uri }) => findingsIn(uri));
    const listing = JSON.stringify(rows.map(({ uri, diagnostic: it }) => [uri.toString(), it.range, it.severity, it.message, it.data]));
    if (listing === shown) return;
    shown = listing;
    const value = rows.length;
    view.badge = { value, tooltip: value === 1 ? '1 finding' : `${value} findings` };
    changed.fire(undefined);
  });
  context.subscriptions.push(view, watching);
}

function isOurs(diagnostic: vscode.Diagnostic): boolean {
  return diagnostic.source === 'secondlook';
}

function fileOf(uri: vscode.Uri): vscode.Uri {
  return cellOf(uri)?.notebook.uri ?? uri;
}

function files(): Row[] {
  const flagged = new Map(allRows().map(({ uri }) => [fileOf(uri).toString(), fileOf(uri)]));
  return [...flagged.values()].map((uri) => ({ uri })).sort((one, other) => one.uri.path.localeCompare(other.uri.path));
}

function findingsIn(file: vscode.Uri): Required<Row>[] {
  const notebook = vscode.workspace.notebookDocuments.find(({ uri }) => uri.toString() === file.toString());
  const documents = [file, ...(notebook?.getCells().map(({ document }) => document.uri) ?? [])];
  const rows = documents.flatMap((uri) => {
    const ours = vscode.languages.getDiagnostics(uri).filter(isOurs);
    return ours.sort((one, other) => one.range.start.compareTo(other.range.start)).map((diagnostic) => ({ uri, diagnostic }));
  });
  return rows.sort((one, other) => one.diagnostic.severity - other.diagnostic.severity);
}

/** It leads the row, where a narrow view cannot cut it off. */
function place(uri: vscode.Uri, { range: { start } }: Finding): string {
  const cell = cellOf(uri);
  const onLine = vscode.languages.getDiagnostics(uri).filter((it) => isOurs(it) && it.range.start.line === start.line);
  return `${cell ? `Cell ${cell.index + 1}, ` : ''}Ln ${start.line + 1}${onLine.length > 1 ? `, Col ${start.character + 1}` : ''}`;
}

function fileItem(uri: vscode.Uri): vscode.TreeItem {
  const folder = path.dirname(vscode.workspace.asRelativePath(uri));
  const item = new vscode.TreeItem(uri, vscode.TreeItemCollapsibleState.Expanded);
  item.id = uri.toString();
  item.description = folder === '.' ? '' : folder;
  item.iconPath = vscode.ThemeIcon.File;
  item.contextValue = 'file';
  return item;
}

function findingItem(uri: vscode.Uri, diagnostic: Finding): vscode.TreeItem {
  const { message, severity, data } = diagnostic;
  const { icon, color } = SEVERITIES[severity as number] ?? SEVERITIES[2];
  const title = message.split('\n')[0] ?? '';
  // A closed notebook's finding names its cell itself.
  const item = new vscode.TreeItem(title.startsWith('In cell ') ? title : `${place(uri, diagnostic)}: ${title}`);
  item.tooltip = message;
  item.iconPath = new vscode.ThemeIcon(icon, new vscode.ThemeColor(color));
  item.command = { title: 'Open', command: 'secondlook.finding.open', arguments: [{ uri, diagnostic }] };
  item.contextValue = data?.id ? 'finding' : 'diagnostic';
  return item;
}

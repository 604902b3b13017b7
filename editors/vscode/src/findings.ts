// The findings view: the server's diagnostics, by file.
import * as path from 'node:path';
import * as vscode from 'vscode';

/** By `DiagnosticSeverity`. */
export const SEVERITIES = [
  { icon: 'error', color: 'problemsErrorIcon.foreground', name: 'Critical' },
  { icon: 'warning', color: 'problemsWarningIcon.foreground', name: 'Warnings' },
  { icon: 'info', color: 'problemsInfoIcon.foreground', name: 'Suggestions' },
] as const;

type Finding = vscode.Diagnostic & { data?: { id?: string } };

/** A file, or a finding in it. */
export interface Row {
  uri: vscode.Uri;
  diagnostic?: Finding;
}

export function allFindings(): vscode.Diagnostic[] {
  return vscode.languages.getDiagnostics().flatMap(([, diagnostics]) => diagnostics.filter(isOurs));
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
    const listing = JSON.stringify(rows.map(({ uri, diagnostic: it }) => [uri.path, it?.range, it?.severity, it?.message, it?.data]));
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

function files(): Row[] {
  const flagged = vscode.languages.getDiagnostics().filter(([, diagnostics]) => diagnostics.some(isOurs));
  return flagged.map(([uri]) => ({ uri })).sort((one, other) => one.uri.path.localeCompare(other.uri.path));
}

function findingsIn(uri: vscode.Uri): Row[] {
  const ours = vscode.languages.getDiagnostics(uri).filter(isOurs);
  ours.sort((one, other) => one.severity - other.severity || one.range.start.compareTo(other.range.start));
  return ours.map((diagnostic) => ({ uri, diagnostic }));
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

function findingItem(uri: vscode.Uri, { message, range, severity, data }: Finding): vscode.TreeItem {
  const { icon, color } = SEVERITIES[severity as number] ?? SEVERITIES[2];
  const item = new vscode.TreeItem(message.split('\n')[0] ?? '');
  item.description = `Ln ${range.start.line + 1}`;
  item.tooltip = message;
  item.iconPath = new vscode.ThemeIcon(icon, new vscode.ThemeColor(color));
  item.command = { title: 'Open', command: 'vscode.open', arguments: [uri, { selection: range }] };
  item.contextValue = data?.id ? 'finding' : 'diagnostic';
  return item;
}

// The palette's and the menus' commands. Their names have two parts, because the language client
// registers the server's own, such as `secondlook.review`, and only while the server runs.
import * as vscode from 'vscode';
import type { Row } from './findings';
import { CELL_SCHEME } from './notebooks';
import type { Dismissal } from './protocol';
import type { Server } from './server';
import { setKey, setUpModel } from './setup';
import type { ThreadTarget, Threads } from './threads';

const SCOPES = [
  { label: 'This Branch', scope: 'branch' },
  { label: 'Uncommitted Changes', scope: 'uncommitted' },
  { label: 'Staged Changes', scope: 'staged' },
];

/** What a menu was opened on: a repository in Source Control, or a row of the findings view. */
type Target = Partial<Row> & { rootUri?: vscode.Uri };
type Handler = (target?: Target) => unknown;

export function registerCommands(context: vscode.ExtensionContext, server: Server, threads: Threads): void {
  const review = (target: Target | undefined, argument: object) =>
    server.execute('review', { uri: target?.rootUri?.toString(), ...argument });
  const reviewRef = (scope: string, prompt: string, value: string): Handler => async (target) => {
    const ref = await vscode.window.showInputBox({ prompt, value });
    if (ref?.trim()) await review(target, { scope, ref: ref.trim() });
  };
  const onFile = (name: string, argument: (uri: string) => object): Handler => (target) => {
    const uri = target?.uri?.toString() ?? selection()?.uri ?? vscode.window.activeNotebookEditor?.notebook.uri.toString();
    return uri ? server.execute(name, argument(uri)) : vscode.window.showInformationMessage('secondlook: open a file first');
  };
  const tool = (name: string) => onFile('tool', (uri) => ({ name, uri }));
  const onFinding = (name: string): Handler => (row) =>
    row?.uri
      ? server.execute(name, { id: row.diagnostic?.data?.id, uri: row.uri.toString() })
      : vscode.window.showInformationMessage('secondlook: the findings have just changed; pick it again');

  const onThread = (name: string, field?: string) => (target: ThreadTarget) =>
    'thread' in target
      ? server.execute(name, { ...threads.subject(target.thread), ...(field && { [field]: target.text }) })
      : server.execute(name, threads.subject(target));

  const handlers: Record<string, (target: never) => unknown> = {
    ...Object.fromEntries(SCOPES.map(({ scope }) => [`review.${scope}`, (target?: Target) => review(target, { scope })])),
    'review.commit': reviewRef('commit', 'The commit to review', 'HEAD'),
    'review.against': reviewRef('against', 'The branch, tag or commit to compare with', ''),
    'review.pullRequest': async (target?: Target) => {
      const pr = await vscode.window.showInputBox({ prompt: "The pull request's number" });
      if (pr?.trim()) await review(target, { pr });
    },
    'review.focus': async (target?: Target) => {
      const focus = await vscode.window.showInputBox({ prompt: 'What to look at most closely', placeHolder: 'security' });
      const picked = focus?.trim() && (await vscode.window.showQuickPick(SCOPES, { placeHolder: 'What to review' }));
      if (picked) await review(target, { scope: picked.scope, focus });
    },
    'review.file': onFile('review', (path) => ({ path })),
    'file.fixAll': onFile('fixAll', (uri) => ({ uri })),
    'file.test': tool('run_tests'),
    'file.analyze': tool('run_analysis'),
    'file.format': tool('run_formatter'),
    'selection.explain': () => server.execute('explain', selection()),
    'selection.writeTest': () => server.execute('writeTest', selection()),
    'selection.run': () => server.execute('run', vscode.window.activeTextEditor?.selection.isEmpty ? { uri: selection()?.uri } : selection()),
    'finding.open': (row: Row) => threads.open(row),
    'finding.fix': onFinding('fix'),
    'finding.explain': onFinding('explain'),
    'finding.prove': onFinding('prove'),
    'finding.writeTest': onFinding('writeTest'),
    'finding.dismiss': onFinding('dismiss'),
    'finding.restore': ({ id, uri }: Dismissal) => server.execute('dismiss', { id, uri, undo: true }),
    'thread.ask': onThread('explain', 'question'),
    'thread.fix': onThread('fix'),
    'thread.applyFix': onThread('applyFix'),
    'thread.prove': onThread('prove'),
    'thread.dismiss': onThread('dismiss'),
    'thread.dismissWithReason': onThread('dismiss', 'reason'),
    'thread.close': (view: vscode.CommentThread) => threads.close(view),
    'findings.clear': () => server.execute('clear'),
    'fixes.undo': () => server.execute('undoFix'),
    'jobs.cancel': () => server.execute('cancel'),
    'repository.trust': () => server.execute('trust'),
    'model.setUp': () => setUpModel(context.secrets, server),
    'model.setKey': () => setKey(context.secrets),
    'server.restart': () => server.restart(),
    'server.showLog': () => server.log.show(),
  };
  for (const [name, handler] of Object.entries(handlers)) {
    context.subscriptions.push(vscode.commands.registerCommand(`secondlook.${name}`, handler));
  }
}

function selection(): { uri: string; range: object } | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor || !['file', CELL_SCHEME].includes(editor.document.uri.scheme)) return undefined;
  // A `Range` would be sent as an array.
  const { start, end } = editor.selection;
  return { uri: editor.document.uri.toString(), range: { start, end } };
}

// `secondlook/preview`: a proposed change as read-only diffs. The server makes the edit itself.
import * as vscode from 'vscode';
import type { Decisions } from './decisions';
import { press, withSettingTitles } from './messages';
import type { Preview } from './protocol';

const SCHEME = 'secondlook-preview';
/** The card links to every file. */
const FILES_OPENED = 5;

export class Previews {
  private current?: { id: number; decide: (accepted: boolean) => void };
  private readonly texts = new Map<string, string>();
  /** VS Code caches a document by its address, and the server's ids start again when it does. */
  private count = 0;

  constructor(context: vscode.ExtensionContext, private readonly decisions: Decisions) {
    context.subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        provideTextDocumentContent: (uri) => this.texts.get(uri.query) ?? '',
      }),
      vscode.commands.registerCommand('secondlook.preview.accept', () => this.current?.decide(true)),
      vscode.commands.registerCommand('secondlook.preview.reject', () => this.close()),
    );
  }

  async show({ id, title, summary, files, buttons: advised }: Preview): Promise<boolean> {
    let decide: (accepted: boolean) => void = () => undefined;
    const decision = new Promise<boolean>((resolve) => (decide = resolve));
    this.current = { id, decide };
    const diffs = files.map(({ path, before, after }) => ({
      path,
      label: `${path}${before === null ? ' (new)' : after === null ? ' (deleted)' : ''}`,
      sides: [this.document(path, before), this.document(path, after)],
    }));
    const queries = diffs.flatMap(({ sides }) => sides.map((uri) => uri.query));
    const tabs = () =>
      vscode.window.tabGroups.all
        .flatMap((group) => group.tabs)
        .filter(({ input }) => input instanceof vscode.TabInputTextDiff && queries.includes(input.modified.query));
    // Naming any column but `Beside` would make it the active one, and the user may be typing.
    const open = ({ path, sides }: (typeof diffs)[number], viewColumn = vscode.ViewColumn.Beside) => {
      const options = { viewColumn, preserveFocus: true, preview: false };
      return vscode.commands.executeCommand('vscode.diff', ...sides, `${path.replace(/.*\//, '')} (Proposed)`, options);
    };
    const closing = vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
      if (closed.length > 0 && tabs().length === 0) decide(false);
    });
    try {
      for (const diff of [...diffs.slice(0, FILES_OPENED), ...diffs.slice(0, 1)]) await open(diff);
      void vscode.commands.executeCommand('setContext', 'secondlook.previewing', true);
      const links = diffs.map((diff) => ({ label: diff.label, run: () => open(diff, tabs()[0]?.group.viewColumn) }));
      const buttons = [
        { label: 'Accept', run: () => decide(true) },
        { label: 'Reject', run: () => decide(false) },
        ...advised.map((button) => ({ label: button.title, run: () => press(button) })),
      ];
      return await this.decisions.during({ title, text: withSettingTitles(summary), links, buttons }, decision);
    } finally {
      closing.dispose();
      if (this.current.decide === decide) void vscode.commands.executeCommand('setContext', 'secondlook.previewing', false);
      await vscode.window.tabGroups.close(tabs(), true);
      for (const query of queries) this.texts.delete(query);
    }
  }

  /** Rejects the preview with this id, or whichever is open. */
  close(id = this.current?.id): void {
    if (id === this.current?.id) this.current?.decide(false);
  }

  private document(path: string, text: string | null): vscode.Uri {
    const query = `${SCHEME}-${++this.count}`;
    this.texts.set(query, text ?? '');
    // A notebook comes as the text of its cells, which the notebook editor could not open.
    return vscode.Uri.from({ scheme: SCHEME, path: `/${path.replace(/\.ipynb$/i, '$& cells')}`, query });
  }
}

// Findings and answers as comment threads. The server writes their text, and keeps the questions.
import * as vscode from 'vscode';
import { closeCopy, emptyDocument, provideCopies, reveal, threadDocument } from './copies';
import { type Row, allRows } from './findings';
import type { Thread } from './protocol';
import type { Server } from './server';

const DISMISS = 'secondlook.thread.dismissAsRefuted';

/** What a thread's menus and its reply box pass to a command. */
export type ThreadTarget = vscode.CommentThread | vscode.CommentReply;

interface Shown {
  view: vscode.CommentThread;
  /** The file or cell that it is about. */
  source?: vscode.Uri;
  /** The diagnostic that its comments were fetched for. An answer about code has none. */
  diagnostic?: string;
  refutation?: string | null;
}

export class Threads {
  private readonly controller = vscode.comments.createCommentController('secondlook', 'secondlook');
  private readonly shown = new Map<string, Shown>();
  private readonly icons: vscode.Uri;
  /** A finding that was opened in a closed notebook, and will move to its cell. */
  private awaited?: string;

  constructor(context: vscode.ExtensionContext, private readonly server: Server) {
    this.icons = vscode.Uri.joinPath(context.extensionUri, 'icons');
    this.controller.options = { prompt: 'Ask a follow-up question...', placeHolder: 'Ask a follow-up question' };
    context.subscriptions.push(
      this.controller,
      vscode.commands.registerCommand(DISMISS, (id: string) => this.dismissAsRefuted(id)),
      provideCopies(),
      vscode.languages.onDidChangeDiagnostics(() => this.follow()),
    );
  }

  /** Goes to a finding, and unfolds its thread. */
  async open(row: Row): Promise<void> {
    const { uri, diagnostic } = row;
    const id = diagnostic?.data?.id;
    this.awaited = uri.scheme === 'file' && uri.path.endsWith('.ipynb') ? id : undefined;
    const view = id && this.place(id, row).view;
    await vscode.commands.executeCommand('vscode.open', uri, { selection: diagnostic?.range, preserveFocus: true });
    if (!view || this.shown.get(id)?.view !== view) return;
    // The terminal may have asked about it since.
    if (view.collapsibleState !== vscode.CommentThreadCollapsibleState.Expanded) void this.fetch(id, uri);
    view.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    if (view.uri.scheme !== uri.scheme) await reveal(view);
  }

  /** Shows what the server has sent. It never takes the keyboard. */
  async show(thread: Thread): Promise<void> {
    const { id, location } = thread;
    const row = allRows().find(({ diagnostic }) => diagnostic?.data?.id === id);
    const isNew = !this.shown.has(id);
    if (row) {
      this.place(id, row);
    } else if (isNew) {
      const source = location ? vscode.Uri.parse(location.uri) : undefined;
      const uri = source ? threadDocument(source) : emptyDocument(id);
      const { start, end } = location?.range ?? new vscode.Range(0, 0, 0, 0);
      const range = new vscode.Range(start.line, start.character, end.line, end.character);
      this.shown.set(id, { view: this.create(uri, range), source });
    }
    const view = this.fill(thread);
    if (!view || !(thread.reveal || isNew)) return;
    const isVisible = vscode.window.visibleTextEditors.some(({ document }) => document.uri.toString() === view.uri.toString());
    // Scrolling to its code would take a long thread's reply box out of view.
    if (isVisible && view.collapsibleState === vscode.CommentThreadCollapsibleState.Expanded) return;
    view.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    await reveal(view);
  }

  /** The argument by which the server knows a thread's finding or answer. */
  subject(view: vscode.CommentThread): { id?: string; uri?: string } {
    const [id, shown] = [...this.shown].find(([, it]) => it.view === view) ?? [];
    return { id, uri: shown?.source?.toString() };
  }

  close(view: vscode.CommentThread): void {
    this.shown.delete(this.subject(view).id ?? '');
    view.dispose();
    if (![...this.shown.values()].some((other) => other.view.uri.toString() === view.uri.toString())) closeCopy(view.uri);
  }

  /** A review may have reworded a finding's fix, which its diagnostic does not show. */
  refresh(): void {
    for (const [id, { source, diagnostic }] of this.shown) if (diagnostic && source) void this.fetch(id, source);
  }

  /** A server that has ended takes its answers with it. */
  clear(): void {
    for (const { view } of [...this.shown.values()]) this.close(view);
  }

  private async dismissAsRefuted(id: string): Promise<void> {
    const { view, refutation } = this.shown.get(id) ?? {};
    if (view) await this.server.execute('dismiss', { ...this.subject(view), reason: refutation });
  }

  private follow(): void {
    const rows = new Map(allRows().map((row) => [row.diagnostic?.data?.id ?? '', row]));
    for (const [id, { view, diagnostic }] of [...this.shown]) if (diagnostic && !rows.has(id)) this.close(view);
    for (const [id, row] of rows) {
      // The checks' findings come and go with each keystroke, so they get a thread only when opened.
      const code = row.diagnostic?.code;
      const isCheck = typeof code === 'string' && code.startsWith('check/');
      if (id === this.awaited && row.uri.scheme !== 'file') void this.open(row);
      else if (id && (!isCheck || this.shown.has(id))) this.place(id, row);
    }
  }

  /** Puts a finding's thread where its diagnostic is. */
  private place(id: string, { uri, diagnostic }: Row): Shown {
    const range = diagnostic?.range ?? new vscode.Range(0, 0, 0, 0);
    let shown = this.shown.get(id);
    const document = threadDocument(uri);
    if (shown?.view.uri.toString() !== document.toString()) {
      if (shown) this.close(shown.view);
      shown = { view: this.create(document, range), source: uri };
      this.shown.set(id, shown);
    }
    if (!shown.view.range.isEqual(range)) shown.view.range = range;
    const words = JSON.stringify([diagnostic?.message, diagnostic?.data]);
    if (shown.diagnostic !== words) void this.fetch(id, uri);
    shown.diagnostic = words;
    return shown;
  }

  /** VS Code would give the keyboard to the reply box of a thread with no comment. */
  private create(uri: vscode.Uri, range: vscode.Range): vscode.CommentThread {
    return this.controller.createCommentThread(uri, range, [{ author: { name: 'secondlook' }, body: '…', mode: vscode.CommentMode.Preview }]);
  }

  private async fetch(id: string, uri: vscode.Uri): Promise<void> {
    const thread = (await this.server.lookUp('thread', { id, uri: uri.toString() })) as Thread | null | undefined;
    if (thread) this.fill(thread);
  }

  private fill(thread: Thread): vscode.CommentThread | undefined {
    const shown = this.shown.get(thread.id);
    if (!shown) return undefined;
    const { view, diagnostic } = shown;
    shown.refutation = thread.refutation;
    const comment = (name: string, label: string, body: vscode.MarkdownString): vscode.Comment => ({
      author: { name, iconPath: vscode.Uri.joinPath(this.icons, name === 'secondlook' ? 'secondlook.svg' : 'you.svg') },
      label,
      body,
      mode: vscode.CommentMode.Preview,
    });
    // Such a string is not trusted and has no HTML, so it runs no command.
    const comments = thread.comments.map(({ author, label, markdown }) => comment(author, label, new vscode.MarkdownString(markdown)));
    if (thread.refutation !== null && diagnostic) {
      // Only this comment may run a command, so it has no word of a model's.
      const query = encodeURIComponent(JSON.stringify(thread.id));
      const offer = new vscode.MarkdownString(`[Dismiss the finding with this reason](command:${DISMISS}?${query} "Dismiss")`);
      offer.isTrusted = { enabledCommands: [DISMISS] };
      comments.push(comment('secondlook', '', offer));
    }
    view.label = thread.title;
    view.canReply = thread.canAsk;
    view.contextValue = diagnostic ? `finding${thread.hasSuggestion ? ' suggestion' : ''}${thread.canProve ? ' provable' : ''}` : 'answer';
    view.comments = comments;
    return view;
  }
}

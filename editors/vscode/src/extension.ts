// Joins the server to the views. VS Code activates this only in a trusted workspace.
import * as vscode from 'vscode';
import { State } from 'vscode-languageclient/node';
import { registerCommands } from './commands';
import { Decisions } from './decisions';
import { showDismissed } from './dismissed';
import { showFindings } from './findings';
import { showMessage } from './messages';
import { askModel, listModels } from './models';
import { openNotebook, syncNotebooks } from './notebooks';
import { Previews } from './previews';
import * as protocol from './protocol';
import { ask } from './questions';
import { Server } from './server';
import { welcome } from './setup';
import { StatusItem } from './status';
import { Threads } from './threads';

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const statusItem = new StatusItem(context);
  const decisions = new Decisions(context);
  const previews = new Previews(context, decisions);
  const requests = new Map<number, vscode.CancellationTokenSource>();
  const untilWithdrawn = <T>(id: number, work: (withdrawn: vscode.CancellationToken) => Promise<T>): Promise<T> => {
    const withdrawal = new vscode.CancellationTokenSource();
    requests.set(id, withdrawal);
    return work(withdrawal.token).finally(() => requests.delete(id));
  };

  let notebooks: vscode.Disposable | undefined;
  let wasReviewing = false;
  const server: Server = new Server(context, (client) => {
    client.onNotification(protocol.status, (status) => {
      statusItem.show(status);
      if (wasReviewing && status.state !== 'reviewing') threads.refresh();
      wasReviewing = status.state === 'reviewing';
    });
    client.onNotification(protocol.thread, (thread) => threads.show(thread));
    client.onNotification(protocol.message, (message) => {
      listDismissed();
      void showMessage(message);
    });
    client.onRequest(protocol.openNotebook, ({ uri }) => openNotebook(client, uri));
    client.onRequest(protocol.preview, async (preview) => ({ accepted: await previews.show(preview) }));
    client.onRequest(protocol.ask, async (question) => ({
      answers: await untilWithdrawn(question.id, (withdrawn) => ask(decisions, question, withdrawn)),
    }));
    client.onRequest(protocol.listModels, listModels);
    client.onRequest(protocol.askModel, (request) =>
      untilWithdrawn(request.id, (withdrawn) => askModel(context.languageModelAccessInformation, request, withdrawn)),
    );
    client.onNotification(protocol.withdraw, ({ id }) => {
      previews.close(id);
      requests.get(id)?.cancel();
    });
    client.onDidChangeState(({ newState }) => {
      statusItem.show(newState === State.Running ? { state: 'idle', tokens: 0, costUsd: 0 } : undefined);
      notebooks?.dispose();
      notebooks = newState === State.Running ? syncNotebooks(client) : undefined;
      threads.clear();
      listDismissed();
      previews.close();
      for (const withdrawal of requests.values()) withdrawal.cancel();
    });
  });
  running = server;

  showFindings(context);
  const threads = new Threads(context, server);
  const listDismissed = showDismissed(context, server);
  registerCommands(context, server, threads);
  context.subscriptions.push(
    server.log,
    context.secrets.onDidChange(() => server.sync()),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration('secondlook') && server.sync()),
  );
  statusItem.show();
  void server.sync();
  void welcome(context);
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}

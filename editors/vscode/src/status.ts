// The status bar's item: the model, what it is doing, what it has reviewed and found, and the cost.
import * as vscode from 'vscode';
import { SEVERITIES, allRows } from './findings';
import type { Status } from './protocol';

const BUSY = { reviewing: 'Reviewing', fixing: 'Fixing', working: 'Working' };
const compact = new Intl.NumberFormat('en', { notation: 'compact' });

export class StatusItem {
  private readonly item = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Right);
  private status?: Status;

  constructor(context: vscode.ExtensionContext) {
    this.item.name = 'secondlook';
    context.subscriptions.push(this.item, vscode.languages.onDidChangeDiagnostics(() => this.render()));
  }

  /** With no status, the server is not running. */
  show(status?: Status): void {
    this.status = status;
    void vscode.commands.executeCommand('setContext', 'secondlook.stopped', !status);
    void vscode.commands.executeCommand('setContext', 'secondlook.busy', status && status.state !== 'idle');
    void vscode.commands.executeCommand('setContext', 'secondlook.noGit', status?.hasGit === false);
    void vscode.commands.executeCommand('setContext', 'secondlook.noModel', status?.model === null);
    void vscode.commands.executeCommand('setContext', 'secondlook.reviewed', Boolean(status?.review));
    void vscode.commands.executeCommand('setContext', 'secondlook.canUndo', status?.canUndo);
    this.render();
    this.item.show();
  }

  private render(): void {
    const { item, status } = this;
    item.command = status ? 'secondlook.findings.focus' : 'secondlook.server.restart';
    if (!status) {
      item.text = '$(eye-closed) secondlook';
      item.tooltip = 'secondlook is not running. Click to start it.';
      return;
    }
    const { state, tokens, costUsd, model, review } = status;
    const severities = allRows().map(({ diagnostic }): number | undefined => diagnostic?.severity);
    const counts = SEVERITIES.map((kind, rank) => ({ ...kind, count: severities.filter((it) => it === rank).length }));
    const used = `${compact.format(tokens)} tokens`;
    const cost = costUsd === null ? null : costUsd > 0 && costUsd < 0.01 ? '<$0.01' : `$${costUsd.toFixed(2)}`;
    item.text = [
      state === 'idle' ? '$(eye) secondlook' : `$(loading~spin) ${BUSY[state]}`,
      ...counts.filter(({ count }) => count > 0).map(({ icon, count }) => `$(${icon}) ${count}`),
      // An icon's name in a model's would be drawn.
      ...(model === undefined ? [] : [`· ${model?.replaceAll('$(', '(') ?? 'no model'}`]),
      ...(review ? [`· ${review.files} ${review.files === 1 ? 'file' : 'files'} reviewed`] : []),
      ...(tokens > 0 ? [`· ${cost ?? used}`] : []),
    ].join(' ');
    item.tooltip = [
      model ? `Model: ${model}` : 'No model is set up, so only the built-in checks and analyzers run.',
      review?.summary ?? 'No review has run since the server started.',
      counts.map(({ name, count }) => `${name}: ${count}`).join(', '),
      `Since the server started: ${used}, ${cost ?? 'at an unknown price'}`,
    ].join('\n');
  }
}

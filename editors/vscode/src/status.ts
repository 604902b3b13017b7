// The status bar's item: what the server is doing, what it has found, and what that has cost.
import * as vscode from 'vscode';
import { SEVERITIES, allFindings } from './findings';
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
    const { state, tokens, costUsd } = status;
    const severities: number[] = allFindings().map((finding) => finding.severity);
    const counts = SEVERITIES.map((kind, rank) => ({ ...kind, count: severities.filter((it) => it === rank).length }));
    const used = `${compact.format(tokens)} tokens`;
    const cost = costUsd === null ? null : costUsd > 0 && costUsd < 0.01 ? '<$0.01' : `$${costUsd.toFixed(2)}`;
    item.text = [
      state === 'idle' ? '$(eye) secondlook' : `$(loading~spin) ${BUSY[state]}`,
      ...counts.filter(({ count }) => count > 0).map(({ icon, count }) => `$(${icon}) ${count}`),
      ...(tokens > 0 ? [`· ${cost ?? used}`] : []),
    ].join(' ');
    item.tooltip = [
      counts.map(({ name, count }) => `${name}: ${count}`).join(', '),
      `Since the server started: ${used}, ${cost ?? 'at an unknown price'}`,
    ].join('\n');
  }
}

// The side bar's view of what waits for an answer. A dialog would take the keyboard, and a space
// typed a moment later would approve a command; a notification would cut the command short.
import { readFileSync } from 'node:fs';
import * as vscode from 'vscode';
import { html, paragraphs } from './text';

const VIEW = 'secondlook.decisions';
const PRESS = 'secondlook.decisions.press';

export interface Action {
  label: string;
  run: () => unknown;
}

export interface Card {
  title: string;
  text: string;
  links?: Action[];
  buttons: Action[];
}

export class Decisions {
  private readonly cards = new Set<Card>();
  /** No number is used twice, so a click on a card that has just gone does nothing. */
  private readonly actions = new Map<number, Action>();
  private readonly style: string;
  private count = 0;
  private view?: vscode.WebviewView;

  constructor(context: vscode.ExtensionContext) {
    this.style = readFileSync(context.asAbsolutePath('decisions.css'), 'utf8');
    context.subscriptions.push(
      vscode.commands.registerCommand(PRESS, (number: number) => this.actions.get(number)?.run()),
      vscode.window.registerWebviewViewProvider(VIEW, {
        resolveWebviewView: (view) => {
          this.view = view;
          view.onDidDispose(() => {
            if (this.view === view) this.view = undefined;
          });
          view.webview.options = { enableCommandUris: [PRESS], localResourceRoots: [] };
          this.render();
        },
      }),
    );
  }

  /** Shows the card until `answer` settles. */
  async during<T>(card: Card, answer: Promise<T>): Promise<T> {
    this.cards.add(card);
    this.render();
    try {
      await vscode.commands.executeCommand('setContext', 'secondlook.waiting', true);
      await vscode.commands.executeCommand(`${VIEW}.focus`, { preserveFocus: true });
      return await answer;
    } finally {
      this.cards.delete(card);
      this.render();
      void vscode.commands.executeCommand('setContext', 'secondlook.waiting', this.cards.size > 0);
    }
  }

  private render(): void {
    this.actions.clear();
    if (!this.view) return;
    const anchor = (action: Action, role: string) => {
      this.actions.set(++this.count, action);
      return `<a role="${role}" title="" href="command:${PRESS}?%5B${this.count}%5D">${html(action.label)}</a>`;
    };
    const sections = [...this.cards].map(
      ({ title, text, links = [], buttons }) => `<section>
        <h2>${html(title)}</h2>
        <p>${paragraphs(text)}</p>
        <ul>${links.map((link) => `<li>${anchor(link, 'link')}</li>`).join('')}</ul>
        <nav>${buttons.map((button) => anchor(button, 'button')).join('')}</nav>
      </section>`,
    );
    this.view.webview.html = `<!DOCTYPE html>
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
      <style>${this.style}</style>
      ${sections.join('')}`;
  }
}

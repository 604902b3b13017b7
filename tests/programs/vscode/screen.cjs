// The parts of the workbench, and what a person does with them. Every wait is for a condition.
const assert = require('node:assert/strict');

function screen(page) {
  const side = page.locator('.part.sidebar');
  const picker = page.locator('.quick-input-widget');
  const editor = (file) => page.locator(`.monaco-editor[data-uri$="/repo/${file}"]`);
  const status = page.locator('[id="secondlook.secondlook.status"]');
  const thread = page.locator('.review-widget:visible');
  const centre = page.locator('.notifications-center.visible');
  const card = page.frameLocator('iframe.webview[src*="purpose=webviewView"]').frameLocator('#active-frame').locator('section');

  async function pick(label) {
    await picker.locator('.monaco-list-row .label-name').getByText(label, { exact: true }).first().click();
  }

  async function command(title) {
    await page.keyboard.press('F1');
    await picker.locator('input[type=text]').fill(`>${title}`);
    await pick(title);
  }

  async function enter(prompt, text) {
    await picker.locator('.quick-input-message', { hasText: prompt }).waitFor();
    await picker.locator('.quick-input-box input').fill(text);
    await page.keyboard.press('Enter');
  }

  /** A toast goes after a while, and the notification centre keeps it. */
  async function notification(text) {
    const item = centre.locator('.notification-list-item', { hasText: text });
    // If it is opened while empty, it goes on showing what is later cleared from it.
    const closed = page.locator('.monaco-workbench:not(:has(.notifications-center.visible))');
    const unread = closed.filter({ has: page.locator('.codicon-bell-dot, .notification-toast .notification-list-item') });
    // The centre also closes by itself, when a job's progress was all that it held.
    while (!(await item.first().isVisible())) {
      if (await unread.isVisible()) await page.locator('[id="status.notifications"]').click();
      await item.or(unread).first().waitFor();
    }
  }

  async function answer(text, button) {
    await notification(text);
    await centre.getByRole('button', { name: button }).click();
  }

  /** Clears them all, so that a later step cannot take this one for its own. */
  async function message(text, { isFailure = false } = {}) {
    await notification(text);
    const problems = centre.locator('.notification-list-item', { has: page.locator('.codicon-warning, .codicon-error') });
    if (!isFailure) assert.deepEqual(await problems.allTextContents(), []);
    await centre.getByRole('button', { name: 'Clear All Notifications' }).click();
  }

  async function openFile(name) {
    await page.keyboard.press('F1');
    await picker.locator('input[type=text]').fill(name);
    await pick(name);
  }

  /** Asks in the thread that is unfolded. */
  async function reply(text) {
    const folded = thread.locator('.review-thread-reply-button');
    if (await folded.isVisible()) await folded.click();
    else await thread.locator('.comment-form .monaco-editor').click();
    await thread.locator('.comment-form .monaco-editor.focused').waitFor();
    await page.keyboard.insertText(text);
    await thread.locator('.monaco-button', { hasText: /^Ask$/ }).click();
  }

  return {
    thread,
    openFile,
    reply,
    side,
    picker,
    editor,
    status,
    card,
    pick,
    command,
    enter,
    answer,
    message,
    row: (text) => side.getByRole('treeitem').filter({ hasText: text }),
    tab: (text) => page.locator('.tabs-container .tab').filter({ hasText: text }),
    statusIs: (text) => status.filter({ hasText: text }).waitFor(),
    press: (label) => card.getByRole('button', { name: label, exact: true }).click(),
  };
}

module.exports = { screen };

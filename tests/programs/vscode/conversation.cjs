// What the user does and must see at each step of conversation.rs.
const assert = require('node:assert/strict');
const { screen } = require('./screen.cjs');

const FINDING = 'An order of 50 pays shipping';
const SUM = 'The first price is left out';

module.exports = ({ page, foreignRequests }) => {
  const { side, picker, editor, status, row, tab, statusIs, thread, ...hands } = screen(page);
  const { pick, command, enter, press, answer, message, openFile, reply } = hands;
  const line = (text) => page.locator('.view-line:visible', { hasText: text }).first();

  async function trust() {
    await page.getByRole('button', { name: /Yes, I trust/ }).click();
    await status.locator('.codicon-eye').waitFor();
    await status.click();
  }

  return {
    async trust() {
      await page.setViewportSize({ width: 1360, height: 960 });
      await trust();
      await statusIs('no model');
      await message('ready to review');
    },

    async setUpWrongly(url, name, key) {
      await side.getByRole('button', { name: 'Set Up a Model' }).click();
      await pick('OpenAI-compatible');
      await enter('The base URL', url);
      await enter("The model's name", name);
      await enter('The API key', key);
      await answer('the model does not work', 'Set Up a Model');
    },

    async mendTheAddress(url, name) {
      await pick('OpenAI-compatible');
      await enter('The base URL', url);
      await enter("The model's name", name);
      await enter('keep the stored key', '');
      await message('it works');
      await statusIs(name);
    },

    async reviewTwice() {
      await side.locator('.welcome-view').getByRole('button', { name: 'Review This Branch' }).dblclick();
      await message('1 proven');
      await statusIs('1 file reviewed');
    },

    async openTheThread() {
      await row(`Ln 6: Proven: ${FINDING}`).click();
      await thread.getByText('leaves that amount out').waitFor();
      await thread.getByText('assert 55 == 50').first().waitFor();
      assert.doesNotMatch(await thread.locator('.comments-container').innerText(), /```/);
    },

    async ask(question, words) {
      await reply(question);
      await thread.locator('.comment-body', { hasText: words }).waitFor();
    },

    // The picture of this step is the one in the README.
    async thread() {
      await thread.locator('strong', { hasText: 'exactly 50' }).waitFor();
      await editor('cart.py').locator('.view-line', { hasText: 'SHIPPING = 5' }).click();
      await thread.locator('img').evaluateAll((icons) => Promise.all(icons.map((icon) => icon.decode())));
      await statusIs('secondlook');
      await page.mouse.move(0, 0);
    },

    async dismissAsRefuted() {
      const link = thread.getByText('Dismiss the finding with this reason');
      await link.waitFor();
      assert.equal(await thread.locator('.comment-body').locator('img, a[data-href^="command:"]').count(), 1);
      await link.click();
      await answer('dismissed in', 'Undo');
      await message('no longer dismissed');
      await row(FINDING).click();
      await link.click();
      await message('dismissed in');
      await thread.waitFor({ state: 'detached' });
    },

    async bringBack() {
      await side.getByRole('button', { name: 'Dismissed Section' }).click();
      await row('The shop wants it so.').hover();
      await side.getByRole('button', { name: 'Bring Back' }).click();
      await message('no longer dismissed');
      await side.getByText('No finding is dismissed.').waitFor();
    },

    async fixFromTheThread() {
      await row(FINDING).click();
      await thread.getByRole('button', { name: 'Apply the Suggested Fix' }).click();
      await message('changed cart.py');
      await editor('cart.py').locator('.view-line', { hasText: 'amount >= FREE_FROM' }).waitFor();
      await command('File: Save All Files');
      await page.locator('.tab.dirty').waitFor({ state: 'detached' });
    },

    async undoAfterAReload() {
      await page.reload();
      await statusIs('scripted');
      await command('secondlook: Focus on Findings View');
      await side.locator('.pane-header', { hasText: 'Findings' }).hover();
      await side.getByRole('button', { name: 'Undo the Last Fix' }).click();
      await message('undid the fix');
      await row(FINDING).waitFor();
    },

    async reviewACell() {
      await openFile('sales.ipynb');
      await line('return sum(prices)').click();
      await page.keyboard.press('End');
      await page.keyboard.press('ArrowLeft');
      await page.keyboard.insertText('[1:]');
      await page.keyboard.press('Control+End');
      await page.keyboard.insertText('# Checked.');
      await command('secondlook: Review This File');
      await message('Needs changes');
      await page.locator('.notebook-editor .squiggly-error, .notebookOverlay .squiggly-error').first().waitFor({ state: 'attached' });
      await row(`Cell 2, Ln 2: ${SUM}`).click();
      await thread.filter({ hasText: SUM }).waitFor();
    },

    async fixTheCell() {
      await thread.filter({ hasText: SUM }).getByRole('button', { name: 'Fix This' }).click();
      await page.locator('.monaco-diff-editor .view-line', { hasText: '# %% cell 2' }).first().waitFor();
      await press('Accept');
      await message('changed sales.ipynb');
      await row(SUM).waitFor({ state: 'detached' });
      await line('return sum(prices)').waitFor();
      await command('File: Save All Files');
      await tab('sales.ipynb').and(page.locator('.dirty')).waitFor({ state: 'detached' });
    },

    async undoInAClosedNotebook() {
      await command('View: Close All Editors');
      await tab('sales.ipynb').waitFor({ state: 'detached' });
      await command('secondlook: Undo the Last Fix');
      await message('undid the fix in sales.ipynb');
      await line('return sum(prices[1:])').waitFor();
      await row(`Cell 2, Ln 2: ${SUM}`).waitFor();
      await command('File: Save All Files');
      await page.locator('.tab.dirty').waitFor({ state: 'detached' });
    },

    async reviewWithNoGit(folder) {
      await page.goto(`${new URL(page.url()).origin}/?folder=${encodeURIComponent(folder)}`);
      await trust();
      await side.getByText('no git repository').waitFor();
      await openFile('sum.py');
      await picker.waitFor({ state: 'hidden' });
      await line('prices[1:]').waitFor();
      await side.getByRole('button', { name: 'Review This File' }).click();
      await message('all of sum.py counts as new');
      await row(SUM).waitFor();
      await command("secondlook: Run This File's Tests");
      await answer('no test file', 'Set the Test Command');
      await page.locator('.settings-editor').getByText('in place of a known runner').waitFor();
    },

    nothingLeftTheMachine() {
      assert.deepEqual(foreignRequests(), []);
    },
  };
};

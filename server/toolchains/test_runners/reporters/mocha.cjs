// A reporter for Mocha. It writes each result as a line of JSON beside itself.
// Old versions of Mocha are used with old versions of Node, so it has no recent syntax.
const { appendFileSync } = require('fs');

const OUTPUT = __filename.replace(/\.cjs$/, '.lines');

/** @param {object} line */
function write(line) {
  appendFileSync(OUTPUT, JSON.stringify(line) + '\n');
}

module.exports = class {
  /** @param {import('node:events').EventEmitter} runner */
  constructor(runner) {
    // With `--growl`, Mocha reads this at the end, and never exits if it is missing.
    this.stats = runner.stats || {};
    for (const [event, status] of [['pass', 'passed'], ['fail', 'failed'], ['pending', 'skipped']]) {
      runner.on(event, (test, error) => {
        write({
          name: test.fullTitle(),
          status,
          file: test.file || (test.parent && test.parent.file),
          trace: String((error && (error.stack || error.message)) || ''),
          // The tests after a hook that fails do not run.
          is_whole_file: test.type === 'hook',
        });
        process.stdout.write('.');
      });
    }
    runner.on('end', () => write({ is_end: true }));
  }
};

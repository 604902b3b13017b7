// A reporter for Mocha. It writes each result as a line of JSON beside itself.
const { appendFileSync } = require('node:fs');

const OUTPUT = __filename.replace(/\.cjs$/, '.lines');

/** @param {object} line */
function write(line) {
  appendFileSync(OUTPUT, JSON.stringify(line) + '\n');
}

module.exports = class {
  /** @param {import('node:events').EventEmitter} runner */
  constructor(runner) {
    for (const [event, status] of [['pass', 'passed'], ['fail', 'failed'], ['pending', 'skipped']]) {
      runner.on(event, (test, error) => {
        write({
          name: test.fullTitle(),
          status,
          file: test.file ?? test.parent?.file,
          trace: String(error?.stack ?? error?.message ?? ''),
          // The tests after a hook that fails do not run.
          is_whole_file: test.type === 'hook',
        });
        process.stdout.write('.');
      });
    }
    runner.on('end', () => write({ is_end: true }));
  }
};

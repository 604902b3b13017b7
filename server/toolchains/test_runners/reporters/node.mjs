// A reporter for `node --test`. It writes each result as a line of JSON beside itself.
import { appendFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const OUTPUT = fileURLToPath(import.meta.url).replace(/\.mjs$/, '.lines');

/** @param {object} line */
function write(line) {
  appendFileSync(OUTPUT, JSON.stringify(line) + '\n');
}

/** @param {AsyncIterable<{ type: string, data: any }>} events */
export default async function* report(events) {
  /** @type {string[]} The names of the suites and tests around the current one. */
  const names = [];
  /** @type {Map<string, string>} What each file printed to stderr, which tells why it did not load. */
  const printed = new Map();
  for await (const { type, data } of events) {
    if (type === 'test:start') {
      names.splice(data.nesting, Infinity, data.name);
    } else if (type === 'test:stderr') {
      const file = resolve(data.file);
      printed.set(file, (printed.get(file) ?? '') + data.message);
    } else if (type === 'test:pass' || type === 'test:fail') {
      const error = data.details?.error;
      const isLeftOut = Boolean(data.skip || data.todo);
      const hasFailed = type === 'test:fail' && !isLeftOut;
      const isFile = data.nesting === 0 && resolve(data.name) === data.file;
      const isSuite = data.details?.type === 'suite';
      // A suite or a test fails along with what it holds.
      if (error?.failureType === 'subtestsFailed' || (isSuite && !hasFailed)) continue;
      const cause = error?.cause?.stack ?? error?.message ?? '';
      write({
        name: isFile ? '' : [...names.slice(0, data.nesting), data.name].join(' '),
        status: hasFailed ? 'failed' : isLeftOut ? 'skipped' : 'passed',
        file: data.file,
        trace: hasFailed ? ((isFile && printed.get(data.file)) || cause) : '',
        is_whole_file: hasFailed && (isFile || isSuite),
      });
      yield '.';
    }
  }
  write({ is_end: true });
  yield '\n';
}

// A reporter for Vitest 3 and later, whose own report is lost if time runs out. It writes each
// result as a line of JSON beside itself.
import { appendFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const OUTPUT = fileURLToPath(import.meta.url).replace(/\.mjs$/, '.lines');

/**
 * @param {{ type: string, name: string, parent: any }} item
 * @returns {string[]}
 */
function namesOf(item) {
  return item.type === 'module' ? [] : [...namesOf(item.parent), item.name];
}

export default class {
  /** @param {any} module */
  onTestModuleEnd(module) {
    const file = module.moduleId;
    const lines = [...module.children.allTests()].map((test) => {
      const { state, errors } = test.result();
      const status = ['passed', 'failed'].includes(state) ? state : 'skipped';
      return { name: namesOf(test).join(' '), status, file, trace: errors?.[0]?.stack ?? errors?.[0]?.message };
    });
    const [error] = module.errors();
    if (error) lines.push({ status: 'failed', file, trace: error.stack ?? error.message, is_whole_file: true });
    appendFileSync(OUTPUT, lines.map((line) => JSON.stringify(line) + '\n').join(''));
  }
}

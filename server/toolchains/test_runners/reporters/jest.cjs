// A reporter for Jest, whose own report is lost if time runs out. It writes each result as a line
// of JSON beside itself.
const { appendFileSync } = require('node:fs');

const OUTPUT = __filename.replace(/\.cjs$/, '.lines');

module.exports = class {
  /**
   * @param {{ path: string }} test
   * @param {{ testResults: any[], testExecError?: object, failureMessage?: string }} result
   */
  onTestResult({ path: file }, { testResults, testExecError, failureMessage }) {
    const lines = testResults.map(({ fullName, status, failureMessages }) => ({
      name: fullName,
      status: ['passed', 'failed'].includes(status) ? status : 'skipped',
      file,
      trace: failureMessages[0],
    }));
    if (testExecError) lines.push({ status: 'failed', file, trace: failureMessage, is_whole_file: true });
    appendFileSync(OUTPUT, lines.map((line) => JSON.stringify(line) + '\n').join(''));
  }
};

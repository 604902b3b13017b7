const { setTimeout: sleep } = require('node:timers/promises');

/**
 * Calls `work` until it succeeds, and waits longer after each failure.
 * @template T
 * @param {() => Promise<T>} work
 * @param {{ retries?: number, delayMs?: number }} [options]
 * @returns {Promise<T>}
 */
async function retry(work, options = {}) {
  const { retries = 3, delayMs = 10 } = options;
  for (let attempt = 0; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt >= retries) throw error;
      await sleep(delayMs * 2 ** attempt);
    }
  }
}

module.exports = { retry };

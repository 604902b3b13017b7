const { setTimeout: sleep } = require('node:timers/promises');

const DEFAULTS = { retries: 3, delayMs: 10, longestDelayMs: 1000 };

/** @param {Partial<typeof DEFAULTS>} options */
function withDefaults(options) {
  const settings = { ...DEFAULTS };
  for (const [name, fallback] of Object.entries(DEFAULTS)) {
    settings[name] = options[name] || fallback;
  }
  return settings;
}

/**
 * Calls `work` until it succeeds, and waits longer after each failure.
 * @template T
 * @param {() => Promise<T>} work
 * @param {Partial<typeof DEFAULTS>} [options]
 * @returns {Promise<T>}
 */
async function retry(work, options = {}) {
  const { retries, delayMs, longestDelayMs } = withDefaults(options);
  for (let attempt = 0; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (attempt >= retries) throw error;
      await sleep(Math.min(delayMs * 2 ** attempt, longestDelayMs));
    }
  }
}

module.exports = { retry };

const { retry } = require('./retry');

/**
 * The balance of an account.
 * @param {{ balance(id: string): Promise<number> }} bank
 * @param {string} id
 */
exports.balance = (bank, id) => retry(() => bank.balance(id));

/**
 * Charges an account. The bank may have taken the money although it reports an error.
 * @param {{ charge(id: string, cents: number): Promise<void> }} bank
 * @param {string} id
 * @param {number} cents
 */
exports.charge = (bank, id, cents) => retry(() => bank.charge(id, cents), { retries: 0 });

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { charge } = require('../payments');

test('a failed charge is not repeated', async () => {
  let calls = 0;
  const bank = { charge: () => Promise.reject(new Error(`failure ${++calls}`)) };
  await assert.rejects(charge(bank, 'a', 100), /failure 1/);
});

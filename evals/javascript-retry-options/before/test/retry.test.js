const assert = require('node:assert/strict');
const { test } = require('node:test');
const { retry } = require('../retry');

test('a failure is tried again', async () => {
  let calls = 0;
  const work = async () => (++calls < 2 ? Promise.reject(new Error('busy')) : 'done');
  assert.equal(await retry(work), 'done');
});

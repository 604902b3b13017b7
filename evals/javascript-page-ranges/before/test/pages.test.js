const assert = require('node:assert/strict');
const { test } = require('node:test');
const { pagesToPrint } = require('../pages');

test('ranges are joined and cut at the last page', () => {
  assert.deepEqual(pagesToPrint('9-12, 2, 1-2', 10), [1, 2, 9, 10]);
});

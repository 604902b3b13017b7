const assert = require('node:assert/strict');
const { test } = require('node:test');
const { hasLink } = require('../links');

test('a link is found in any letter case', () => {
  assert.ok(hasLink('See HTTP://example.com'));
  assert.ok(!hasLink('See the manual'));
});

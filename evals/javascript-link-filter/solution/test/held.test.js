const assert = require('node:assert/strict');
const { test } = require('node:test');
const { heldComments } = require('../links');

test('each comment with a link is held', () => {
  const comment = { text: 'http://example.com', isFromNewMember: true };
  assert.equal(heldComments([comment, comment]).length, 2);
});

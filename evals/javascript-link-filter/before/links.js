const LINK = /https?:\/\/\S+/i;

/**
 * Whether a text has a link.
 * @param {string} text
 */
function hasLink(text) {
  return LINK.test(text);
}

/**
 * The comments that wait for a moderator, which are new members' comments with a link.
 * @param {{ text: string, isFromNewMember: boolean }[]} comments
 */
function heldComments(comments) {
  return comments.filter((comment) => comment.isFromNewMember && hasLink(comment.text));
}

module.exports = { hasLink, heldComments };

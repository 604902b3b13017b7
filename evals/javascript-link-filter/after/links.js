const LINK = /https?:\/\/\S+/gi;

/**
 * Whether a text has a link.
 * @param {string} text
 */
function hasLink(text) {
  return LINK.test(text);
}

/**
 * How many links a text has.
 * @param {string} text
 */
function countLinks(text) {
  return text.match(LINK)?.length ?? 0;
}

/**
 * The comments that wait for a moderator, which are new members' comments with a link.
 * @param {{ text: string, isFromNewMember: boolean }[]} comments
 */
function heldComments(comments) {
  return comments.filter((comment) => comment.isFromNewMember && hasLink(comment.text));
}

module.exports = { countLinks, hasLink, heldComments };

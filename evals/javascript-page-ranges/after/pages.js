/**
 * The first and the last page of a text such as "1-3" or "7".
 * @param {string} part
 */
function parseRange(part) {
  const match = /^(\d+)(?:-(\d+))?$/.exec(part);
  if (!match) throw new RangeError(`"${part}" is no page or range`);
  const [, first, last = first] = match;
  return [Number(first), Number(last)];
}

/**
 * The pages to print, in order and each once, from a text such as "1-3, 7".
 * @param {string} typed
 * @param {number} pageCount
 */
function pagesToPrint(typed, pageCount) {
  const pages = new Set();
  for (const part of typed.split(',')) {
    const [first, last] = parseRange(part.trim());
    for (let page = Math.max(first, 1); page <= Math.min(last, pageCount); page++) pages.add(page);
  }
  return [...pages].sort((a, b) => a - b);
}

module.exports = { pagesToPrint };

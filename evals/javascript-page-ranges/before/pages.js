/**
 * The pages to print, in order and each once, from a text such as "1-3, 7".
 * @param {string} typed
 * @param {number} pageCount
 */
function pagesToPrint(typed, pageCount) {
  const pages = new Set();
  for (const part of typed.split(',')) {
    const match = /^(\d+)(?:-(\d+))?$/.exec(part.trim());
    if (!match) throw new RangeError(`"${part.trim()}" is no page or range`);
    const last = Math.min(Number(match[2] ?? match[1]), pageCount);
    for (let page = Math.max(Number(match[1]), 1); page <= last; page++) pages.add(page);
  }
  return [...pages].sort((a, b) => a - b);
}

module.exports = { pagesToPrint };

// A model, or the repository that it read, may have written any text that the server sends.

/** For places where VS Code would make a link or fetch an image, whose address can carry code away. */
export function inert(text: string): string {
  const unlinked = text.replaceAll('](', '] (');
  // An image can also take its address from a definition. With none, `vec![…]` is left alone.
  return unlinked.includes(']:') ? unlinked.replaceAll('![', '! [') : unlinked;
}

export function html(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** HTML with a block for each line. Indented lines, which is how the server sets off a command, make one block of code. */
export function paragraphs(text: string): string {
  const parts = text.match(/(?: {2}[^\n]*\n?)+|[^\n]+\n*|\n+/g) ?? [];
  return parts.map((part) => (part.startsWith('  ') ? `<code>${html(part)}</code>` : `<span>${html(part)}</span>`)).join('');
}

export interface Revision {
  number: number;
  author: string;
  text: string;
}

export interface Filter {
  author?: string;
}

export class PageHistory {
  private readonly pages = new Map<string, Revision[]>();
  private nextNumber = 1;

  save(page: string, author: string, text: string): Revision {
    const revision = { number: this.nextNumber++, author, text };
    this.pages.set(page, [...(this.pages.get(page) ?? []), revision]);
    return revision;
  }

  remove(page: string, number: number): void {
    const kept = (this.pages.get(page) ?? []).filter((item) => item.number !== number);
    this.pages.set(page, kept);
  }

  pageNames(): string[] {
    return [...this.pages.keys()];
  }

  /** The revisions of a page, newest first. */
  list(page: string, filter: Filter = {}): Revision[] {
    return (this.pages.get(page) ?? [])
      .filter((item) => filter.author === undefined || item.author === filter.author)
      .sort((a, b) => b.number - a.number);
  }

  describe(page: string, filter: Filter = {}): string[] {
    return this.list(page, filter).map((item) => `r${item.number} by ${item.author}`);
  }
}

export interface Revision {
  number: number;
  author: string;
  text: string;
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

  list(page: string): Revision[] {
    return [...(this.pages.get(page) ?? [])];
  }

  describe(page: string): string[] {
    return this.list(page).map((item) => `r${item.number} by ${item.author}`);
  }
}

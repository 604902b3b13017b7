export interface Product {
  sku: string;
  name: string;
  category: string;
  cents: number;
}

export class Catalog {
  private readonly byCategory = new Map<string, Product[]>();

  add(product: Product): void {
    if (!Number.isInteger(product.cents) || product.cents < 0) {
      throw new RangeError(`bad price for ${product.sku}`);
    }
    const products = this.byCategory.get(product.category) ?? [];
    products.push({ ...product });
    this.byCategory.set(product.category, products);
  }

  categories(): string[] {
    return [...this.byCategory.keys()].sort();
  }

  products(category: string): Product[] {
    return (this.byCategory.get(category) ?? []).map((product) => ({ ...product }));
  }

  size(): number {
    return [...this.byCategory.values()].reduce((sum, products) => sum + products.length, 0);
  }
}

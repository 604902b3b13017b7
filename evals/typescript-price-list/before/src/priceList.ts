import type { Catalog, Product } from "./catalog";

export interface Section {
  heading: string;
  lines: string[];
}

function formatCents(cents: number): string {
  return `${Math.floor(cents / 100)}.${String(cents % 100).padStart(2, "0")}`;
}

function formatLine(product: Product): string {
  return `${product.name.padEnd(32)}${formatCents(product.cents).padStart(10)}`;
}

function section(catalog: Catalog, category: string): Section {
  const products = catalog.products(category);
  return { heading: category.toUpperCase(), lines: products.map(formatLine) };
}

export function priceList(catalog: Catalog): Section[] {
  return catalog.categories().map((category) => section(catalog, category));
}

/** Leaves a blank line between sections. */
export function asText(sections: Section[]): string {
  return sections
    .map(({ heading, lines }) => [heading, ...lines].join("\n"))
    .join("\n\n");
}

import type { Catalog, Product } from "./catalog";

const MEMBER_PERCENT_OFF = 15;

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

function section(catalog: Catalog, category: string, member: boolean): Section {
  const products = catalog.products(category);
  if (member) {
    for (const product of products) {
      product.cents -= Math.round((product.cents * MEMBER_PERCENT_OFF) / 100);
    }
  }
  products.sort((a, b) => a.cents - b.cents || a.name.localeCompare(b.name));
  return { heading: category.toUpperCase(), lines: products.map(formatLine) };
}

/** Lists each category with its cheapest product first. */
export function priceList(catalog: Catalog, member = false): Section[] {
  return catalog.categories().map((category) => section(catalog, category, member));
}

/** Leaves a blank line between sections. */
export function asText(sections: Section[]): string {
  return sections
    .map(({ heading, lines }) => [heading, ...lines].join("\n"))
    .join("\n\n");
}

export interface Line {
  sku: string;
  quantity: number;
  unitCents: number;
}

export interface Order {
  id: string;
  customerId: string;
  lines: Line[];
}

export class Declined extends Error {
  constructor(readonly reason: string) {
    super(`payment declined: ${reason}`);
  }
}

export interface Payments {
  /** Resolves to a receipt number, or rejects with Declined. */
  charge(customerId: string, cents: number): Promise<string>;
}

export interface Stock {
  reserve(orderId: string, lines: Line[]): Promise<boolean>;
  release(orderId: string): Promise<void>;
}

export function totalCents(order: Order): number {
  return order.lines.reduce((sum, line) => sum + line.quantity * line.unitCents, 0);
}

import { Declined, totalCents } from "./ports";
import type { Order, Payments, Stock } from "./ports";

export type Result =
  | { status: "paid"; receipt: string }
  | { status: "declined"; reason: string }
  | { status: "sold-out" };

export class Checkout {
  constructor(
    private readonly stock: Stock,
    private readonly payments: Payments,
  ) {}

  async place(order: Order): Promise<Result> {
    if (order.lines.length === 0) {
      throw new RangeError("an order needs at least one line");
    }
    if (!(await this.stock.reserve(order.id, order.lines))) {
      return { status: "sold-out" };
    }
    try {
      const cents = totalCents(order);
      if (cents === 0) {
        return { status: "paid", receipt: `free-${order.id}` };
      }
      const receipt = await this.payments.charge(order.customerId, cents);
      return { status: "paid", receipt };
    } catch (error) {
      await this.stock.release(order.id);
      if (error instanceof Declined) {
        return { status: "declined", reason: error.reason };
      }
      throw error;
    }
  }
}

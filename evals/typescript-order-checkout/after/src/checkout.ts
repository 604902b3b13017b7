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
      return this.pay(order);
    } catch (error) {
      await this.stock.release(order.id);
      if (error instanceof Declined) {
        return { status: "declined", reason: error.reason };
      }
      throw error;
    }
  }

  private async pay(order: Order): Promise<Result> {
    const cents = totalCents(order);
    const receipt =
      cents === 0 ? `free-${order.id}` : await this.payments.charge(order.customerId, cents);
    return { status: "paid", receipt };
  }
}

export interface Sample {
  name: string;
  value: number;
  tags: Record<string, string>;
}

export type Transport = (sample: Sample) => Promise<void>;

const MAX_IN_FLIGHT = 100;

/** Best-effort metrics: a sample that cannot be sent is counted and dropped. */
export class Metrics {
  private inFlight = 0;
  dropped = 0;

  constructor(private readonly transport: Transport) {}

  async record(name: string, value: number, tags: Record<string, string> = {}): Promise<void> {
    if (this.inFlight >= MAX_IN_FLIGHT) {
      this.dropped++;
      return;
    }
    this.inFlight++;
    try {
      await this.transport({ name, value, tags });
    } catch {
      this.dropped++;
    } finally {
      this.inFlight--;
    }
  }
}

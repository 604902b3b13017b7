import type { Metrics } from "./metrics";

export interface Job<T> {
  kind: string;
  run(): Promise<T>;
}

const MAX_ATTEMPTS = 4;
const FIRST_DELAY_MS = 200;

export class Runner {
  constructor(
    private readonly metrics: Metrics,
    private readonly sleep: (ms: number) => Promise<void>,
  ) {}

  async announce(workers: number): Promise<void> {
    await this.metrics.record("runner.workers", workers);
  }

  async run<T>(job: Job<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await job.run();
      } catch (error) {
        if (attempt === MAX_ATTEMPTS) {
          throw error;
        }
        await this.sleep(FIRST_DELAY_MS * 2 ** (attempt - 1));
      }
    }
  }
}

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
        const value = await job.run();
        this.report(job.kind, "done", attempt);
        return value;
      } catch (error) {
        if (attempt === MAX_ATTEMPTS) {
          this.report(job.kind, "failed", attempt);
          throw error;
        }
        await this.sleep(FIRST_DELAY_MS * 2 ** (attempt - 1));
      }
    }
  }

  private report(kind: string, outcome: "done" | "failed", attempts: number): void {
    const tags = { kind, outcome };
    this.metrics.record("job.finished", 1, tags);
    this.metrics.record("job.attempts", attempts, tags);
  }
}

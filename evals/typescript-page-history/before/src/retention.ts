import type { PageHistory } from "./history";

export interface Policy {
  keep: number;
  exempt: ReadonlySet<string>;
}

export interface Pruned {
  page: string;
  removed: number;
}

function prune(history: PageHistory, page: string, keep: number): number {
  const revisions = history.list(page);
  const excess = Math.max(0, revisions.length - keep);
  for (const revision of revisions.slice(0, excess)) {
    history.remove(page, revision.number);
  }
  return excess;
}

/** Runs nightly, so that no page holds more than its latest `keep` revisions. */
export function applyPolicy(history: PageHistory, policy: Policy): Pruned[] {
  if (policy.keep < 1) {
    throw new RangeError("a page must keep at least one revision");
  }
  return history
    .pageNames()
    .filter((page) => !policy.exempt.has(page))
    .map((page) => ({ page, removed: prune(history, page, policy.keep) }))
    .filter((entry) => entry.removed > 0);
}

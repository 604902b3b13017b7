package health

import (
	"context"
	"sync"
)

// Report holds one result for each check, in the order of the checks.
type Report struct {
	Results []Result
}

// Run starts every check at once, so it takes as long as the slowest.
func Run(ctx context.Context, checks []Check) Report {
	results := make([]Result, len(checks))
	var wg sync.WaitGroup
	for i, check := range checks {
		wg.Add(1)
		go func() {
			defer wg.Done()
			results[i] = check.run(ctx)
		}()
	}
	wg.Wait()
	return Report{Results: results}
}

func (r Report) Failing() []string {
	var names []string
	for _, result := range r.Results {
		if result.Err != nil {
			names = append(names, result.Name)
		}
	}
	return names
}

func (r Report) Healthy() bool {
	return len(r.Failing()) == 0
}

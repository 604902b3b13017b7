package health

import (
	"context"
)

// Report holds one result for each check, in the order of the checks.
type Report struct {
	Results []Result
}

func Run(ctx context.Context, checks []Check) Report {
	var results []Result
	for _, check := range checks {
		results = append(results, check.run(ctx))
	}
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

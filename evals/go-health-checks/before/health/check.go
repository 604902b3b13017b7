// Package health reports whether a service's few dependencies are usable.
package health

import (
	"context"
	"fmt"
	"time"
)

const timeout = 2 * time.Second

// Check tests one dependency. Probe must honour its context and be safe to
// call from any goroutine, alongside other probes.
type Check struct {
	Name  string
	Probe func(context.Context) error
}

type Result struct {
	Name string
	Err  error
}

func (c Check) run(ctx context.Context) (result Result) {
	result.Name = c.Name
	defer func() {
		if value := recover(); value != nil {
			result.Err = fmt.Errorf("probe panicked: %v", value)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result.Err = c.Probe(ctx)
	return result
}

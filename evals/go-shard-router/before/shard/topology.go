// Package shard decides which nodes hold a key.
package shard

import (
	"errors"
	"fmt"
	"slices"
)

type topology struct {
	nodes  []string
	copies int
}

func newTopology(nodes []string, copies int) (topology, error) {
	if copies < 1 {
		return topology{}, errors.New("at least one copy is needed")
	}
	sorted := slices.Clone(nodes)
	slices.Sort(sorted)
	sorted = slices.Compact(sorted)
	if len(sorted) < copies {
		return topology{}, fmt.Errorf("%d copies need as many distinct nodes", copies)
	}
	return topology{nodes: sorted, copies: copies}, nil
}

func (t topology) describe() string {
	return fmt.Sprintf("%d nodes, %d copies", len(t.nodes), t.copies)
}

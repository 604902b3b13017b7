package shard

import "hash/crc32"

// Router maps keys to nodes. Make one with NewRouter; it never changes.
type Router struct {
	topology topology
}

func NewRouter(nodes []string, copies int) (*Router, error) {
	t, err := newTopology(nodes, copies)
	if err != nil {
		return nil, err
	}
	return &Router{topology: t}, nil
}

func (r *Router) String() string {
	return r.topology.describe()
}

// Primary is the node that takes the writes for a key.
func (r *Router) Primary(key string) string {
	return r.topology.nodes[r.slot(key)]
}

// Replicas lists the distinct nodes that hold a key, the primary first.
func (r *Router) Replicas(key string) []string {
	nodes := r.topology.nodes
	first := r.slot(key)
	replicas := make([]string, r.topology.copies)
	for i := range replicas {
		replicas[i] = nodes[(first+i)%len(nodes)]
	}
	return replicas
}

func (r *Router) slot(key string) int {
	sum := crc32.ChecksumIEEE([]byte(key))
	return int(sum % uint32(len(r.topology.nodes)))
}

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
	nodes := r.topology.nodes
	if len(nodes) == 1 {
		return nodes[0]
	}
	sum := crc32.ChecksumIEEE([]byte(key))
	return nodes[sum%uint32(len(nodes))]
}

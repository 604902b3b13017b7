package ingest

// Batcher groups readings into batches of a fixed size.
type Batcher struct {
	out     *Outbox
	size    int
	pending []Reading
}

func NewBatcher(out *Outbox, size int) *Batcher {
	size = max(size, 1)
	return &Batcher{out: out, size: size, pending: make([]Reading, 0, size)}
}

// AddAll adds readings in order, copying as many at a time as the batch holds.
func (b *Batcher) AddAll(readings []Reading) {
	for len(readings) > 0 {
		n := min(b.size-len(b.pending), len(readings))
		b.pending = append(b.pending, readings[:n]...)
		readings = readings[n:]
		if len(b.pending) == b.size {
			b.Flush()
		}
	}
}

func (b *Batcher) Add(r Reading) {
	b.pending = append(b.pending, r)
	if len(b.pending) >= b.size {
		b.Flush()
	}
}

// Flush hands on the current batch, even if it is not full.
func (b *Batcher) Flush() {
	if len(b.pending) == 0 {
		return
	}
	b.out.Put(b.pending)
	b.pending = b.pending[:0]
}

func (b *Batcher) Pending() int {
	return len(b.pending)
}

package ingest

// Batcher groups readings into batches of a fixed size.
type Batcher struct {
	out     *Outbox
	size    int
	pending []Reading
}

func NewBatcher(out *Outbox, size int) *Batcher {
	return &Batcher{out: out, size: max(size, 1)}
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
	b.pending = nil
}

func (b *Batcher) Pending() int {
	return len(b.pending)
}

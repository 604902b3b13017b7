// Package ingest collects sensor readings for upload. It runs on one goroutine.
package ingest

type Reading struct {
	Sensor string
	Value  float64
}

// Outbox holds batches until the uplink is available.
type Outbox struct {
	batches [][]Reading
}

func (o *Outbox) Put(batch []Reading) {
	o.batches = append(o.batches, batch)
}

func (o *Outbox) Len() int {
	return len(o.batches)
}

// Drain sends the batches in order and stops at the first failure.
func (o *Outbox) Drain(send func([]Reading) error) error {
	for len(o.batches) > 0 {
		if err := send(o.batches[0]); err != nil {
			return err
		}
		o.batches[0] = nil
		o.batches = o.batches[1:]
	}
	return nil
}

// Package orders describes click-and-collect orders.
package orders

import "time"

// State is how far an order has come.
type State int

const (
	Placed State = iota
	Ready
	Collected
	Cancelled
)

type Order struct {
	Code    string
	Shop    string
	Phone   string
	State   State
	ReadyAt time.Time
}

// Waiting is how long the order has been on the shelf, or zero if it is not.
func (o Order) Waiting(now time.Time) time.Duration {
	if o.State != Ready || now.Before(o.ReadyAt) {
		return 0
	}
	return now.Sub(o.ReadyAt)
}

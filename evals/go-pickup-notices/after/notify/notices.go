// Package notify sends text messages about orders.
package notify

import (
	"fmt"
	"time"

	"example.com/pickupnotices/orders"
)

type Gateway interface {
	Send(phone, text string) error
	Queue(phone, text string) error
}

type Notifier struct {
	gateway Gateway
}

func New(gateway Gateway) *Notifier {
	return &Notifier{gateway: gateway}
}

func (n *Notifier) Ready(o orders.Order) error {
	if o.Phone == "" {
		return nil
	}
	return n.gateway.Send(o.Phone, fmt.Sprintf("%s: order %s is ready.", o.Shop, o.Code))
}

func (n *Notifier) Cancelled(o orders.Order) error {
	if o.Phone == "" {
		return nil
	}
	return n.gateway.Send(o.Phone, fmt.Sprintf("%s: order %s was cancelled.", o.Shop, o.Code))
}

// Remind sends one reminder if the order has been waiting for two days or more.
// The caller decides how often to remind.
func (n *Notifier) Remind(o orders.Order, now time.Time) error {
	days := int(o.Waiting(now) / (24 * time.Hour))
	if o.Phone == "" || days < 2 {
		return nil
	}
	text := fmt.Sprintf("%s: order %s has been ready for %d days.", o.Shop, o.Code, days)
	return n.gateway.Send(o.Phone, text)
}

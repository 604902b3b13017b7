// Package notify sends text messages about orders.
package notify

import (
	"fmt"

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

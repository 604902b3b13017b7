// Package usage summarises API calls by account.
package usage

import (
	"fmt"
	"strconv"
	"strings"
)

type Call struct {
	Account string
	Status  int
	Millis  int
}

// ParseCall reads a line of the form "account status milliseconds".
func ParseCall(line string) (Call, error) {
	fields := strings.Fields(line)
	if len(fields) != 3 {
		return Call{}, fmt.Errorf("expected 3 fields, found %d", len(fields))
	}
	status, err := strconv.Atoi(fields[1])
	if err != nil {
		return Call{}, fmt.Errorf("status: %w", err)
	}
	millis, err := strconv.Atoi(fields[2])
	if err != nil {
		return Call{}, fmt.Errorf("duration: %w", err)
	}
	return Call{Account: fields[0], Status: status, Millis: millis}, nil
}

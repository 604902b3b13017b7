package usage

import (
	"cmp"
	"slices"
)

type Row struct {
	Account    string
	Calls      int
	Failures   int
	MeanMillis int
}

func (r Row) FailurePercent() int {
	return r.Failures / r.Calls * 100
}

// Summarise gives one row for each account, the busiest first.
func Summarise(calls []Call) []Row {
	byAccount := map[string][]Call{}
	for _, call := range calls {
		byAccount[call.Account] = append(byAccount[call.Account], call)
	}
	var rows []Row
	for account, own := range byAccount {
		rows = append(rows, rowFor(account, own))
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Account, b.Account))
	})
	return rows
}

func rowFor(account string, calls []Call) Row {
	row := Row{Account: account, Calls: len(calls)}
	total := 0
	for _, call := range calls {
		total += call.Millis
		if call.Status >= 500 {
			row.Failures++
		}
	}
	row.MeanMillis = total / len(calls)
	return row
}

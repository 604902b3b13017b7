package usage

import "sort"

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
	counts := map[string]int{}
	failures := map[string]int{}
	millis := map[string]int{}
	for _, call := range calls {
		counts[call.Account]++
		millis[call.Account] += call.Millis
		if call.Status >= 500 {
			failures[call.Account]++
		}
	}
	var rows []Row
	for account, count := range counts {
		rows = append(rows, Row{account, count, failures[account], millis[account] / count})
	}
	sort.Slice(rows, func(i, j int) bool {
		if rows[i].Calls != rows[j].Calls {
			return rows[i].Calls > rows[j].Calls
		}
		return rows[i].Account < rows[j].Account
	})
	return rows
}

package lobby

import (
	"sort"
	"time"
)

// Touch records a heartbeat and reports whether the player is in the lobby.
func (l *Lobby) Touch(id string, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	p, ok := l.players[id]
	if ok {
		p.lastSeen = now
	}
	return ok
}

// Waiting lists the players of a region.
func (l *Lobby) Waiting(region string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	ids := make([]string, 0, l.regions[region])
	for id, p := range l.players {
		if p.region == region {
			ids = append(ids, id)
		}
	}
	sort.Strings(ids)
	return ids
}

// Sweep removes the players who have been silent for longer than idle and
// returns their ids.
func (l *Lobby) Sweep(now time.Time, idle time.Duration) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var removed []string
	for id, p := range l.players {
		if now.Sub(p.lastSeen) > idle {
			l.Leave(id)
			removed = append(removed, id)
		}
	}
	sort.Strings(removed)
	return removed
}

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

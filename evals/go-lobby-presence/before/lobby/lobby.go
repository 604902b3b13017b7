// Package lobby tracks the players who are waiting for a match.
package lobby

import (
	"sync"
	"time"
)

type player struct {
	region   string
	lastSeen time.Time
}

// Lobby is safe for concurrent use.
type Lobby struct {
	mu      sync.Mutex
	players map[string]*player
	regions map[string]int
}

func New() *Lobby {
	return &Lobby{players: map[string]*player{}, regions: map[string]int{}}
}

func (l *Lobby) Join(id, region string, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ok := l.players[id]; ok {
		return false
	}
	l.players[id] = &player{region: region, lastSeen: now}
	l.regions[region]++
	return true
}

func (l *Lobby) Leave(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p, ok := l.players[id]; ok {
		l.regions[p.region]--
		delete(l.players, id)
	}
}

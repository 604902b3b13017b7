package feed

import (
	"context"
	"net/http"
)

// Poller remembers the last page of each feed. One goroutine uses it for the
// life of the process.
type Poller struct {
	client *http.Client
	pages  map[string]Page
}

func NewPoller(client *http.Client) *Poller {
	return &Poller{client: client, pages: map[string]Page{}}
}

// Poll refreshes a feed. On an error the last page stays in place.
func (p *Poller) Poll(ctx context.Context, url string) error {
	page, err := fetch(ctx, p.client, url, p.pages[url])
	if err != nil {
		return err
	}
	p.pages[url] = page
	return nil
}

func (p *Poller) Titles(url string) []string {
	return append([]string(nil), p.pages[url].Titles...)
}

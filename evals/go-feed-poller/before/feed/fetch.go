// Package feed polls the feeds that the operator has configured.
package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

const maxBytes = 4 << 20

// Page is the current content of a feed.
type Page struct {
	Titles []string `json:"titles"`
}

func fetch(ctx context.Context, client *http.Client, url string) (Page, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Page{}, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return Page{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return Page{}, fmt.Errorf("fetch %s: %s", url, resp.Status)
	}
	var page Page
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxBytes)).Decode(&page); err != nil {
		return Page{}, fmt.Errorf("decode %s: %w", url, err)
	}
	return page, nil
}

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
	etag   string
}

// RateLimited is the error for a feed that asks to be polled less often.
type RateLimited struct {
	RetryAfter string
}

func (e *RateLimited) Error() string {
	return fmt.Sprintf("rate limited (Retry-After %q)", e.RetryAfter)
}

func fetch(ctx context.Context, client *http.Client, url string, last Page) (Page, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Page{}, err
	}
	if last.etag != "" {
		req.Header.Set("If-None-Match", last.etag)
	}
	resp, err := client.Do(req)
	if err != nil {
		return Page{}, err
	}
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusNotModified:
		return last, nil
	case http.StatusTooManyRequests:
		return Page{}, &RateLimited{RetryAfter: resp.Header.Get("Retry-After")}
	default:
		return Page{}, fmt.Errorf("fetch %s: %s", url, resp.Status)
	}
	defer resp.Body.Close()
	page := Page{etag: resp.Header.Get("ETag")}
	if err := json.NewDecoder(io.LimitReader(resp.Body, maxBytes)).Decode(&page); err != nil {
		return Page{}, fmt.Errorf("decode %s: %w", url, err)
	}
	return page, nil
}

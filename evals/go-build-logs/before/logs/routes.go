// Package logs serves the public logs of finished builds.
package logs

import (
	"net/http"
	"regexp"
)

var buildID = regexp.MustCompile(`^[0-9a-f]{12}$`)

type server struct {
	dir string
}

// Handler serves the logs in dir, which only the build runner writes to.
func Handler(dir string) http.Handler {
	s := &server{dir: dir}
	mux := http.NewServeMux()
	for name, handle := range s.views() {
		mux.HandleFunc("GET /builds/{id}/"+name, func(w http.ResponseWriter, r *http.Request) {
			if !buildID.MatchString(r.PathValue("id")) {
				http.NotFound(w, r)
				return
			}
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
			w.Header().Set("X-Content-Type-Options", "nosniff")
			handle(w, r)
		})
	}
	return mux
}

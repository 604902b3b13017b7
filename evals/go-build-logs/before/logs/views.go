package logs

import (
	"errors"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
)

func (s *server) views() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"log": s.whole,
	}
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, fs.ErrNotExist) {
		http.NotFound(w, r)
		return
	}
	log.Printf("read build log: %v", err)
	http.Error(w, "cannot read the log", http.StatusInternalServerError)
}

func (s *server) whole(w http.ResponseWriter, r *http.Request) {
	path := filepath.Join(s.dir, r.PathValue("id")+".log")
	if _, err := os.Stat(path); err != nil {
		fail(w, r, err)
		return
	}
	http.ServeFile(w, r, path)
}

package logs

import (
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
)

func (s *server) views() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"log":  s.whole,
		"tail": s.tail,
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

const tailBytes = 16 << 10

// tail serves the last tailBytes bytes, which may start in the middle of a line.
func (s *server) tail(w http.ResponseWriter, r *http.Request) {
	file, err := os.Open(filepath.Join(s.dir, r.PathValue("id")+".log"))
	if err != nil {
		fail(w, r, err)
		return
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		fail(w, r, err)
		return
	}
	length := min(info.Size(), tailBytes)
	http.ServeContent(w, r, "", info.ModTime(), io.NewSectionReader(file, info.Size()-length, length))
}

package serve

import (
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
)

// Mirror serves the files of several folders as one tree, and the caller's IP address at /whoami.
func Mirror(roots []string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /whoami", func(w http.ResponseWriter, r *http.Request) {
		address, _, _ := net.SplitHostPort(r.RemoteAddr)
		_, _ = io.WriteString(w, address+"\n")
	})
	mux.HandleFunc("GET /{path...}", func(w http.ResponseWriter, r *http.Request) {
		for _, root := range roots {
			files, path := os.DirFS(root), r.PathValue("path")
			if info, err := fs.Stat(files, path); err == nil && info.Mode().IsRegular() {
				http.ServeFileFS(w, r, files, path)
				return
			}
		}
		http.NotFound(w, r)
	})
	return mux
}

package artifact

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	kubeadm = Ref{Kubeadm, "1.34.3", "amd64"}
	content = strings.Repeat("kubeadm ", 8<<10)
)

func sum(s string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s))) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error lacks %q: %v", part, err)
		}
	}
}

// mirror publishes content's checksum, and lets serve answer for the file.
type mirror struct {
	*httptest.Server
	dir              string
	published        atomic.Value // an answer
	files, checksums atomic.Int32
}

type answer struct {
	status int
	text   string
}

type fileServer func(w http.ResponseWriter, r *http.Request, try int32)

func whole(w http.ResponseWriter, _ *http.Request, _ int32) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = io.WriteString(w, content)
}

func half(w http.ResponseWriter) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = io.WriteString(w, content[:len(content)/2])
	_ = http.NewResponseController(w).Flush()
}

func newMirror(t *testing.T, serve fileServer) *mirror {
	m := &mirror{dir: t.TempDir()}
	m.published.Store(answer{200, sum(content)})
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".sha256") {
			serve(w, r, m.files.Add(1))
			return
		}
		m.checksums.Add(1)
		a := m.published.Load().(answer)
		http.Error(w, a.text, a.status)
	}))
	t.Cleanup(m.Close)
	return m
}

// run returns the Cache of a new run.
func (m *mirror) run() *Cache { return &Cache{Dir: m.dir, Mirror: m.URL, backoff: time.Millisecond} }

func (m *mirror) wantRequests(t *testing.T, files, checksums int32) {
	t.Helper()
	if m.files.Load() != files || m.checksums.Load() != checksums {
		t.Errorf("%d requests for the file and %d for its checksum, want %d and %d", m.files.Load(), m.checksums.Load(), files, checksums)
	}
}

func (m *mirror) wantNoFiles(t *testing.T) {
	t.Helper()
	for _, folder := range []string{"sha256", "partial"} {
		if left, _ := os.ReadDir(filepath.Join(m.dir, "v1", folder)); len(left) > 0 {
			t.Errorf("%s holds %v", folder, left)
		}
	}
}

func wantContent(t *testing.T, c *Cache) File {
	t.Helper()
	file, err := c.Get(t.Context(), kubeadm, nil)
	want := File{filepath.Join(c.Dir, "v1", "sha256", sum(content)), sum(content), int64(len(content))}
	if got, _ := os.ReadFile(file.Path); err != nil || file != want || string(got) != content {
		t.Errorf("Get = %+v, %v; want %+v with its content", file, err, want)
	}
	return file
}

func TestLifeOfACachedFile(t *testing.T) {
	m := newMirror(t, whole)
	c := m.run()
	var done, total int64
	_, err := c.Get(t.Context(), kubeadm, func(d, t int64) { done, total = d, t })
	check(t, err)
	if size := int64(len(content)); done != size || total != size {
		t.Errorf("progress ended at %d of %d", done, total)
	}
	file := wantContent(t, c)
	m.wantRequests(t, 1, 1)

	wantContent(t, m.run())
	m.wantRequests(t, 1, 2)

	check(t, os.WriteFile(file.Path, []byte(strings.ToUpper(content)), 0o644))
	wantContent(t, m.run())
	m.wantRequests(t, 2, 3)

	m.published.Store(answer{200, sum("a new release")})
	_, err = m.run().Get(t.Context(), kubeadm, nil)
	wantError(t, err, "mismatch")
}

func TestSavedChecksumServesOnlyItsOwnUnreachableURL(t *testing.T) {
	m := newMirror(t, whole)
	wantContent(t, m.run())
	m.published.Store(answer{404, ""})
	_, err := m.run().Get(t.Context(), kubeadm, nil)
	wantError(t, err, "404")
	m.published.Store(answer{503, ""})
	wantContent(t, m.run())
	m.Close()
	wantContent(t, m.run())

	other := m.run()
	other.Mirror += "/other"
	_, err = other.Get(t.Context(), kubeadm, nil)
	wantError(t, err, "connection refused")
}

func TestFailedDownloads(t *testing.T) {
	status := func(code int) fileServer {
		return func(w http.ResponseWriter, _ *http.Request, _ int32) { w.WriteHeader(code) }
	}
	for name, tc := range map[string]struct {
		serve fileServer
		tries int32
		want  []string
	}{
		"missing":   {status(404), 1, []string{"does that version exist"}},
		"forbidden": {status(403), 1, []string{"credentials"}},
		"broken":    {status(502), 3, []string{"502", "tried 3 times"}},
		"mismatch":  {status(200), 1, []string{sum(""), sum(content)}},
		"cut short": {func(w http.ResponseWriter, _ *http.Request, _ int32) { half(w) }, 3, []string{"unexpected EOF"}},
		"stalled":   {func(w http.ResponseWriter, r *http.Request, _ int32) { half(w); <-r.Context().Done() }, 3, []string{"stalled"}},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t, tc.serve)
			c := m.run()
			c.Mirror, c.stall = strings.Replace(m.URL, "//", "//ada:hunter2@", 1), 500*time.Millisecond
			_, err := c.Get(t.Context(), kubeadm, nil)
			wantError(t, err, append(tc.want, "kubeadm 1.34.3 (amd64)", c.URL(kubeadm))...)
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("the password shows: %v", err)
			}
			m.wantRequests(t, tc.tries, 1)
			m.wantNoFiles(t)
		})
	}
}

func TestFaultsPass(t *testing.T) {
	m := newMirror(t, func(w http.ResponseWriter, r *http.Request, try int32) {
		switch user, password, _ := r.BasicAuth(); {
		case try == 1 || user != "ada" || password != "hunter2":
			w.WriteHeader(http.StatusNotFound)
		case try == 2:
			half(w)
		default:
			w.Header().Set("Content-Encoding", "gzip") // as some servers say of a .tar.gz
			whole(w, r, try)
		}
	})
	c := m.run()
	c.Mirror = strings.Replace(m.URL, "//", "//ada:hunter2@", 1)
	_, err := c.Get(t.Context(), kubeadm, nil)
	wantError(t, err, "404")
	wantContent(t, c)
}

func TestSlowIsNotStalled(t *testing.T) {
	c := newMirror(t, func(w http.ResponseWriter, _ *http.Request, _ int32) {
		for rest := content; rest != ""; rest = rest[4<<10:] {
			_, _ = io.WriteString(w, rest[:4<<10])
			_ = http.NewResponseController(w).Flush()
			time.Sleep(50 * time.Millisecond)
		}
	}).run()
	c.stall = 500 * time.Millisecond
	wantContent(t, c)
}

func TestUntrustedCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := (&Cache{Dir: t.TempDir(), Mirror: server.URL}).Get(t.Context(), kubeadm, nil)
	wantError(t, err, "certificate")
}

func TestDownloadIsSharedAndOutlivesItsStarter(t *testing.T) {
	release := make(chan struct{})
	m := newMirror(t, func(w http.ResponseWriter, _ *http.Request, _ int32) {
		half(w)
		<-release
		_, _ = io.WriteString(w, content[len(content)/2:])
	})
	c := m.run()
	var watching, others sync.WaitGroup
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	bringOthers := sync.OnceFunc(func() {
		for range 20 {
			watching.Add(1)
			seen := sync.OnceFunc(watching.Done)
			others.Go(func() {
				defer seen()
				if _, err := c.Get(t.Context(), kubeadm, func(int64, int64) { seen() }); err != nil {
					t.Error(err)
				}
			})
		}
		watching.Wait()
		cancel()
	})
	if _, err := c.Get(ctx, kubeadm, func(int64, int64) { bringOthers() }); !errors.Is(err, context.Canceled) {
		t.Errorf("the starter got %v", err)
	}
	close(release)
	others.Wait()
	m.wantRequests(t, 1, 1)
}

func TestCancelLeavesNothing(t *testing.T) {
	m := newMirror(t, func(w http.ResponseWriter, r *http.Request, _ int32) { half(w); <-r.Context().Done() })
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := m.run().Get(ctx, kubeadm, func(int64, int64) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	m.wantNoFiles(t)
}

func TestRunsShareAFolder(t *testing.T) {
	m := newMirror(t, whole)
	abandoned := filepath.Join(m.dir, "v1", "partial", "old")
	check(t, os.MkdirAll(filepath.Dir(abandoned), 0o755))
	check(t, os.WriteFile(abandoned, nil, 0o600))
	check(t, os.Chtimes(abandoned, time.Time{}, time.Now().Add(-2*abandonedAfter)))
	var wg sync.WaitGroup
	for range 10 {
		wg.Go(func() { wantContent(t, m.run()) })
	}
	wg.Wait()
	if left, _ := os.ReadDir(filepath.Dir(abandoned)); len(left) > 0 {
		t.Errorf("partial files stay: %v", left)
	}
}

package artifact

import (
	"crypto/sha512"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func sum512(s string) string { return fmt.Sprintf("%x", sha512.Sum512([]byte(s))) }

func wantSource(t *testing.T, c *Cache, s Source, text string) File {
	t.Helper()
	file, err := c.GetSource(t.Context(), s, nil)
	if got, _ := os.ReadFile(file.Path); err != nil || string(got) != text || file.SHA256 != sum(text) || file.Size != int64(len(text)) {
		t.Errorf("GetSource(%s) = %+v, %v", s, file, err)
	}
	return file
}

func TestSourceIsDownloadedOnceAndThenNeedsNoNetwork(t *testing.T) {
	for _, s := range []Source{{SHA256: strings.ToUpper(sum(content))}, {SHA512: sum512(content)}, {SHA256: sum(content), SHA512: sum512(content)}} {
		m := newMirror(t, whole)
		s.URL = m.URL + "/disk"
		c := m.run()
		c.Mirror = "not used"
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() { wantSource(t, c, s, content) })
		}
		wg.Wait()
		file := wantSource(t, m.run(), s, content)
		m.wantRequests(t, 1, 0)

		check(t, os.Truncate(file.Path, 9))
		wantSource(t, m.run(), s, content)
		m.wantRequests(t, 2, 0)
	}
}

func TestBadSources(t *testing.T) {
	m := newMirror(t, whole)
	url := strings.Replace(m.URL, "//", "//me:secret@", 1) + "/disk?token=secret"
	for _, c := range []struct {
		source Source
		want   []string
	}{
		{Source{URL: url, SHA256: sum("x")}, []string{m.URL + "/disk: checksum mismatch", sum("x"), sum(content)}},
		{Source{URL: url, SHA256: sum(content), SHA512: sum512("x")}, []string{sum512("x"), sum512(content)}},
		{Source{URL: url, SHA256: sum("x"), InsecureSkipChecksum: true}, []string{"mismatch"}},
		{Source{URL: url}, []string{"no checksum", "insecureSkipChecksum"}},
		{Source{URL: url, SHA256: "../../x"}, []string{"64 hex digits"}},
		{Source{URL: url, SHA512: sum("x")}, []string{"128 hex digits"}},
		{Source{URL: url, SHA256: sum("x"), CA: []byte("x")}, []string{"no PEM"}},
		{Source{URL: "disk.img"}, []string{"absolute path"}},
		{Source{URL: m.dir}, []string{"not a regular file"}},
		{Source{URL: m.dir + "/absent"}, []string{"absent: no such file"}},
		{Source{URL: "oci://me:secret@" + m.Listener.Addr().String() + "/disk", SHA256: sum("x")}, []string{"not of the form"}},
	} {
		_, err := m.run().GetSource(t.Context(), c.source, nil)
		wantError(t, err, c.want...)
		if strings.Contains(err.Error(), "secret") {
			t.Errorf("a secret is shown: %v", err)
		}
		m.wantNoFiles(t)
	}
	m.wantRequests(t, 3, 0)
}

func TestSourceShowsNoSecret(t *testing.T) {
	for url, want := range map[string]string{
		"https://secret@a.test/b@2?s=secret#secret": "https://a.test/b@2",
		"https://me:secret/secret@a.test/b?secret":  "https://a.test/b",
		"me:secret@a.test/b?secret":                 "a.test/b",
		"oci://me:secret@a.test/b:1@sha256:ab":      "oci://a.test/b:1@sha256:ab",
		"oci://a.test/b@sha256:ab":                  "oci://a.test/b@sha256:ab",
		"/srv/a@b?.img":                             "/srv/a@b?.img",
	} {
		s := Source{URL: url, Password: "secret"}
		if all := fmt.Sprintf("%v %+v %#v", s, &s, s); s.String() != want || strings.Contains(all, "secret") {
			t.Errorf("%s is shown as %s", url, all)
		}
	}
}

func TestLocalSourceStaysInPlace(t *testing.T) {
	path, c := filepath.Join(t.TempDir(), "disk"), &Cache{Dir: t.TempDir()}
	for _, text := range []string{"one", "another"} {
		check(t, os.WriteFile(path, []byte(text), 0o644))
		if file := wantSource(t, c, Source{URL: path}, text); file.Path != path {
			t.Errorf("copied to %s", file.Path)
		}
	}
	_, err := c.GetSource(t.Context(), Source{URL: path, SHA256: sum("one")}, nil)
	wantError(t, err, "mismatch")
}

func TestSourceWithoutChecksumIsRevalidated(t *testing.T) {
	for validator, want := range map[string][]bool{"ETag": {true, false, true, true}, "Last-Modified": {true, false, true, true}, "neither": {true, true, true, true}} {
		texts := []string{"old", "old", "newer", "newer"}
		m := newMirror(t, func(w http.ResponseWriter, r *http.Request, try int32) {
			var modified time.Time
			switch text := texts[try-1]; validator {
			case "ETag":
				w.Header().Set("ETag", `"`+text+`"`)
			case "Last-Modified":
				modified = time.Unix(1e9+int64(len(text)), 0)
			}
			http.ServeContent(w, r, "", modified, strings.NewReader(texts[try-1]))
		})
		downloaded := make([]bool, len(texts))
		for i, text := range texts {
			if i == 3 {
				check(t, os.RemoveAll(m.run().path("sha256")))
			}
			file, err := m.run().GetSource(t.Context(), Source{URL: m.URL, InsecureSkipChecksum: true}, func(_, _ int64) { downloaded[i] = true })
			if err != nil || file.SHA256 != sum(text) {
				t.Errorf("%s, run %d: got %+v, %v", validator, i, file, err)
			}
		}
		if !slices.Equal(downloaded, want) {
			t.Errorf("%s: downloads %v, want %v", validator, downloaded, want)
		}
	}
}

// dropping breaks the connection after some bytes.
type dropping struct {
	http.ResponseWriter
	left int
}

func (d *dropping) Write(p []byte) (int, error) {
	n, err := d.ResponseWriter.Write(p[:min(len(p), d.left)])
	if d.left -= n; n < len(p) {
		_ = http.NewResponseController(d.ResponseWriter).Flush()
		panic(http.ErrAbortHandler)
	}
	return n, err
}

func TestDownloadResumes(t *testing.T) {
	m := newMirror(t, func(w http.ResponseWriter, r *http.Request, try int32) {
		if _, password, _ := r.BasicAuth(); password != "secret" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if try == 3 {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			http.ServeContent(&dropping{w, 10_000}, r, "", time.Time{}, strings.NewReader(content))
		}
	})
	wantSource(t, m.run(), Source{URL: m.URL, SHA256: sum(content), Username: "me", Password: "secret"}, content)
	m.wantRequests(t, 8, 0)
}

func TestResumeNeverJoinsTwoVersions(t *testing.T) {
	newer := strings.ToUpper(content)
	m := newMirror(t, func(w http.ResponseWriter, r *http.Request, try int32) {
		text := newer
		if try == 1 {
			text, w = content, &dropping{w, 10_000}
		}
		w.Header().Set("ETag", `W/"`+sum(text)+`"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(text))
	})
	wantSource(t, m.run(), Source{URL: m.URL, InsecureSkipChecksum: true}, newer)
}

func TestServerThatIgnoresRangeStartsOver(t *testing.T) {
	m := newMirror(t, func(w http.ResponseWriter, r *http.Request, try int32) {
		w.Header().Set("Accept-Ranges", "bytes")
		if try == 1 {
			half(w)
			return
		}
		whole(w, r, try)
	})
	wantSource(t, m.run(), Source{URL: m.URL, InsecureSkipChecksum: true}, content)
}

// serveTLS returns a server and the certificate to trust it by.
func serveTLS(t *testing.T, h http.Handler) (*httptest.Server, []byte) {
	server := httptest.NewUnstartedServer(h)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

func TestSourceCA(t *testing.T) {
	server, ca := serveTLS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { whole(w, r, 0) }))
	c := &Cache{Dir: t.TempDir()}
	wantSource(t, c, Source{URL: server.URL, InsecureSkipChecksum: true, CA: ca}, content)
	_, err := c.GetSource(t.Context(), Source{URL: server.URL, InsecureSkipChecksum: true}, nil)
	wantError(t, err, "certificate")
}

func TestMirrored(t *testing.T) {
	const upstream = "https://deb.test/pool/linux_6.1%2Bb1~x.deb"
	for mirror, want := range map[string]string{"": upstream, "http://m.test/files/": "http://m.test/files/deb.test/pool/linux_6.1%2Bb1~x.deb"} {
		if got, err := (&Cache{Mirror: mirror}).Mirrored(upstream); got != want || err != nil {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	_, err := (&Cache{Mirror: "m.test"}).Mirrored(upstream)
	wantError(t, err, "mirror is not")
	_, err = new(Cache).Mirrored("deb.test/x")
	wantError(t, err, "deb.test/x is not")
}

func TestReadURL(t *testing.T) {
	m := newMirror(t, whole)
	size := int64(len(content))
	if got, err := m.run().ReadURL(t.Context(), m.URL, size); string(got) != content || err != nil {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
	_, err := m.run().ReadURL(t.Context(), m.URL, size-1)
	wantError(t, err, "larger than")
	m.published.Store(answer{404, ""})
	if _, err = m.run().ReadURL(t.Context(), m.URL+"/x.sha256", size); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	m.wantNoFiles(t)
}

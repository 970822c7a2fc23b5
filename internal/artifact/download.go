package artifact

import (
	"context"
	"errors"
	"io"
	"net/http"
)

// download stores req's file if it has the sums that are wanted.
func (c *Cache) download(ctx context.Context, req request, want sums, progress func(done, total int64)) (file File, v version, err error) {
	err = c.fetch(ctx, req, attempts, func(b *body) (err error) {
		progress(0, b.total)
		v = b.version
		file, err = c.store(&meter{r: b, total: b.total, report: progress}, want)
		return err
	})
	return file, v, err
}

// lastSeen is what a URL without a checksum gave last time.
type lastSeen struct {
	SHA256 string `json:"sha256"`
	version
}

// revalidate downloads a file that has no checksum, unless the server says that the copy is current.
func (c *Cache) revalidate(ctx context.Context, req request, progress func(done, total int64)) (File, error) {
	anonymous := *req.url
	anonymous.User = nil
	record := c.path("seen", digestOfText(anonymous.String()))
	var last lastSeen
	var kept File
	if readRecord(record, &last) && last.version != (version{}) {
		kept, _ = c.cached(ctx, sums{sha256: last.SHA256})
	}
	switch {
	case kept.Path == "":
	case last.ETag != "":
		req.header = http.Header{"If-None-Match": {last.ETag}}
	default:
		req.header = http.Header{"If-Modified-Since": {last.LastModified}}
	}
	file, v, err := c.download(ctx, req, sums{}, progress)
	switch {
	case errors.Is(err, errNotModified) && kept.Path != "":
		return kept, nil
	case err != nil:
		return File{}, err
	}
	return file, c.writeRecord(record, lastSeen{file.SHA256, v})
}

// meter reports how much has been read through it.
type meter struct {
	r           io.Reader
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.done += int64(n)
	m.report(m.done, m.total)
	return n, err
}

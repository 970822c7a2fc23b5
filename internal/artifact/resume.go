package artifact

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// body is one version of a file, read over as many connections as it takes.
type body struct {
	// total is 0 if the server doesn't tell.
	total   int64
	version version

	resp          *response
	reopen        func() (*response, error) // nil if the server has no ranges
	offset, began int64                     // began is where resp started
}

// version is how a server tells one content of a URL from the next.
type version struct {
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"lastModified,omitempty"`
}

func versionOf(resp *response) version {
	return version{resp.Header.Get("ETag"), resp.Header.Get("Last-Modified")}
}

func (c *Cache) newBody(ctx context.Context, req request, resp *response) *body {
	b := &body{total: max(resp.ContentLength, 0), version: versionOf(resp), resp: resp}
	if resp.Header.Get("Accept-Ranges") == "bytes" {
		b.reopen = func() (rest *response, err error) {
			req.header = http.Header{"Range": {fmt.Sprintf("bytes=%d-", b.offset)}}
			err = c.retry(ctx, attempts, func() error {
				rest, err = c.open(ctx, req)
				return err
			})
			return rest, err
		}
	}
	return b
}

// Read resumes for as long as each connection brings something.
func (b *body) Read(p []byte) (int, error) {
	n, err := b.resp.Read(p)
	b.offset += int64(n)
	if !isPassing(err) || b.reopen == nil || b.offset == b.began {
		return n, err
	}
	if b.resume() != nil {
		return n, err
	}
	return n, nil
}

func (b *body) resume() error {
	rest, err := b.reopen()
	if err != nil {
		return err
	}
	// Comparing versions here, unlike If-Range, also works with weak ETags.
	if versionOf(rest) != b.version || !strings.HasPrefix(rest.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", b.offset)) {
		rest.close()
		return errors.New("the answer is not the rest of the same file")
	}
	b.resp.close()
	b.resp, b.began = rest, b.offset
	return nil
}

func (b *body) close() { b.resp.close() }

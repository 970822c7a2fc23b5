package artifact

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
)

// Mirrored returns where the mirror serves upstreamURL, or that URL itself if there is no mirror.
// The result holds the mirror's password, if it has one: show it through [Source.String].
func (c *Cache) Mirrored(upstreamURL string) (string, error) {
	u, ok := parseHTTP(upstreamURL)
	if !ok {
		return "", notHTTP(upstreamURL)
	}
	if c.Mirror == "" {
		return upstreamURL, nil
	}
	base, err := mirrorOf(c.Mirror, u.Host)
	if err != nil {
		return "", err
	}
	return base.JoinPath(u.EscapedPath()).String(), nil
}

// ReadURL returns a file of at most limit bytes, which is neither verified nor kept. The error for
// a 404 wraps [io/fs.ErrNotExist]. The mirror does not apply.
func (c *Cache) ReadURL(ctx context.Context, rawURL string, limit int64) (data []byte, err error) {
	u, ok := parseHTTP(rawURL)
	if !ok {
		return nil, notHTTP(rawURL)
	}
	err = c.fetch(ctx, request{url: u, named: true}, attempts, func(b *body) (err error) {
		data, err = io.ReadAll(io.LimitReader(b, limit+1))
		if int64(len(data)) > limit {
			return fmt.Errorf("it is larger than %d bytes", limit)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("get %s: %w", Source{URL: rawURL}, err)
	}
	return data, nil
}

// mirrorOf returns the folder in which mirror has host's files.
func mirrorOf(mirror, host string) (*url.URL, error) {
	base, ok := parseHTTP(mirror)
	if !ok {
		return nil, errors.New("the mirror is not a valid http:// or https:// URL")
	}
	return base.JoinPath(host), nil
}

// parseHTTP has no error to return, since the parser's may hold a password.
func parseHTTP(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func notHTTP(text string) error {
	return fmt.Errorf("%s is not a valid http:// or https:// URL", Source{URL: text})
}

package artifact

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"time"
)

const (
	maxChecksumFile = 1 << 20
	// offlineAfter bounds the wait for a checksum of which there is a copy.
	offlineAfter = 5 * time.Second
)

// publishedDigest asks the source for file's digest. If the source can't be
// reached, its last answer serves.
func (c *Cache) publishedDigest(ctx context.Context, file, checksum *url.URL) (string, error) {
	anonymous := *file
	anonymous.User = nil
	copyPath := c.path("published", digestOfText(anonymous.String()))
	saved, err := os.ReadFile(copyPath)
	haveCopy := err == nil && digestForm.Match(saved)

	tries, fetchCtx := attempts, ctx
	if haveCopy {
		var cancel context.CancelFunc
		fetchCtx, cancel = context.WithTimeout(ctx, offlineAfter)
		defer cancel()
		tries = 1
	}
	var digest string
	err = c.fetch(fetchCtx, request{url: checksum}, tries, func(b *body) error {
		text, err := io.ReadAll(io.LimitReader(b, maxChecksumFile))
		if err == nil {
			digest, err = findDigest(string(text), path.Base(file.Path))
		}
		return err
	})
	switch {
	case err != nil && haveCopy && isPassing(err) && ctx.Err() == nil:
		return string(saved), nil
	case err != nil:
		return "", err
	case digest == string(saved):
		return digest, nil
	}
	return digest, c.writeFile(copyPath, []byte(digest))
}

var digestForm = regexp.MustCompile(`^[0-9a-f]{64}$`)

// findDigest reads a bare digest, or picks name's line from sha256sum's
// output. Other lines, such as those of a PGP signature, are passed over.
func findDigest(text, name string) (string, error) {
	if bare := strings.ToLower(strings.TrimSpace(text)); digestForm.MatchString(bare) {
		return bare, nil
	}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) != 2 || strings.TrimPrefix(fields[1], "*") != name {
			continue
		}
		if digest := strings.ToLower(fields[0]); digestForm.MatchString(digest) {
			return digest, nil
		}
	}
	return "", fmt.Errorf("it holds no SHA-256 checksum for %s", name)
}

package artifact

import (
	"context"
	"strings"
)

// Holds reports whether the cache has an intact file with s's checksum. It contacts nothing.
func (c *Cache) Holds(ctx context.Context, s Source) bool {
	_, ok := c.cached(ctx, sums{strings.ToLower(s.SHA256), strings.ToLower(s.SHA512)})
	return ok
}

package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
)

const mediaChunk = 1 << 20

// fetchMedia saves the image at url as path. Like a real BMC it reads piece by piece, and needs ranges to work.
func fetchMedia(ctx context.Context, url, path string) (err error) {
	if url == "" {
		return errors.New("the drive is empty")
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	for offset, size := int64(0), int64(1); offset < size && err == nil; offset += mediaChunk {
		size, err = fetchChunk(ctx, url, offset, f)
	}
	return err
}

// fetchChunk returns the size of the whole image.
func fetchChunk(ctx context.Context, url string, offset int64, w io.Writer) (size int64, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+mediaChunk-1))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusPartialContent {
		return 0, fmt.Errorf("a request for a range got %q, not 206", response.Status)
	}
	var first, last int64
	given := response.Header.Get("Content-Range")
	if _, err := fmt.Sscanf(given, "bytes %d-%d/%d", &first, &last, &size); err != nil || first != offset {
		return 0, fmt.Errorf("a request for the bytes from %d got the range %q", offset, given)
	}
	_, err = io.CopyN(w, response.Body, min(mediaChunk, size-offset))
	return size, err
}

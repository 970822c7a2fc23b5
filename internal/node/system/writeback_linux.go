package system

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriting does not wait. Pages that are yet to be written stay cached, and unlike sync_file_range, this passes through overlayfs.
func startWriting(f *os.File, at, size int64) {
	_ = unix.Fadvise(int(f.Fd()), at, size, unix.FADV_DONTNEED) // the final sync does it otherwise
}

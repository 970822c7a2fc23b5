//go:build linux

// Package job carries out one install: its actions, the system's configuration, and the stamps around them.
package job

import (
	"context"
	"io"

	"slipway.dev/slipway/internal/installer/wire"
)

// Env is what a job needs of the installer.
type Env struct {
	// Open fetches a blob. Its reader resumes by itself, and fails once ctx ends.
	Open   func(ctx context.Context, b wire.Blob) (io.ReadCloser, error)
	Report Reporter
	// BootEntry tells the firmware of the installed system. It is nil on a machine with a BIOS.
	BootEntry func(ESP) error
	// Sys and Dev are where sysfs and devtmpfs are mounted.
	Sys, Dev string
}

// Reporter hears how a job goes. It may be called from several goroutines, and must not block.
type Reporter interface {
	Doing(name string)
	Progress(done, total int64)
	Log(line string)
}

// ESP is an EFI system partition, and the boot loader on it.
type ESP struct {
	Number int
	// Start and Size are in the disk's logical sectors.
	Start, Size uint64
	// GUID is the partition's, as stored on the disk. With MBR, its first four bytes are the disk's signature.
	GUID [16]byte
	MBR  bool
	// Loader is a path such as \EFI\debian\shimx64.efi.
	Loader string
	// Label names the system in the firmware's menu.
	Label string
}

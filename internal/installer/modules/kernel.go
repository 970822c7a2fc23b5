//go:build linux

package modules

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Open returns the loader of the running kernel's modules.
func Open(cmdline string) (*Loader, error) {
	var uname unix.Utsname
	if err := unix.Uname(&uname); err != nil {
		return nil, err
	}
	native, _ := os.ReadFile("/sys/module/compression") // absent if the kernel unpacks nothing
	return newLoader("/lib/modules/"+unix.ByteSliceToString(uname.Release[:]), cmdline, func(file, options string) error {
		// Another process may have loaded it, which the kernel would say only after unpacking it.
		if state, _ := os.ReadFile("/sys/module/" + nameOf(file) + "/initstate"); string(state) == "live\n" {
			return nil
		}
		if err := insert(file, options, strings.TrimSpace(string(native))); !errors.Is(err, unix.EEXIST) {
			return err
		}
		return nil
	})
}

func insert(file, options, nativeCodec string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	codec := codecs[filepath.Ext(file)]
	switch codec {
	case "":
		return unix.FinitModule(int(f.Fd()), options, 0)
	case nativeCodec:
		// The kernel's xz decoder refuses some checks and dictionary sizes that ours takes.
		if err := unix.FinitModule(int(f.Fd()), options, unix.MODULE_INIT_COMPRESSED_FILE); !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	image, err := unpack(f, codec)
	if err != nil {
		return fmt.Errorf("unpack %s: %w", file, err)
	}
	return unix.InitModule(image, options)
}

package build

import (
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	modeFolder  = 0o040755
	modeFile    = 0o100644
	modeProgram = 0o100755
	modeLink    = 0o120777
	modeDevice  = 0o020600
)

// member is an entry of the initramfs.
type member struct {
	name         string
	mode         uint32
	data         []byte // of a link, its target
	major, minor uint32
	packed       bool // data is compressed already
}

// initramfs returns two archives, which the kernel unpacks in turn: a plain one
// of what is compressed already, and a compressed one of the rest.
// https://docs.kernel.org/driver-api/early-userspace/buffer-format.html
func initramfs(k *kernel, node []byte, modules moduleSet, firmware []member) ([]byte, error) {
	dep, alias, softdep := modules.index()
	members := []member{
		{name: "init", mode: modeProgram, data: node},
		{name: "dev/console", mode: modeDevice, major: 5, minor: 1},
		{name: k.folder() + "/modules.dep", mode: modeFile, data: dep},
		{name: k.folder() + "/modules.alias", mode: modeFile, data: alias},
		{name: k.folder() + "/modules.softdep", mode: modeFile, data: softdep},
		{name: k.folder() + "/modules.builtin", mode: modeFile, data: k.builtin},
	}
	for _, m := range modules.sorted() {
		_, suffix := cutCodec(m.file)
		members = append(members, member{name: k.folder() + "/" + m.file, mode: modeFile, data: m.data, packed: suffix != ""})
	}
	members = append(members, firmware...)

	plain, rest := foldersOf(members), []member(nil)
	for _, m := range members {
		if m.packed {
			plain = append(plain, m)
		} else {
			rest = append(rest, m)
		}
	}
	packed, err := k.compress(newc(rest))
	return append(newc(plain), packed...), err
}

// foldersOf returns the members' folders, parents first. The kernel makes none by itself.
func foldersOf(members []member) (folders []member) {
	names := map[string]bool{"lib": true, firmwareFolder: true}
	for _, m := range members {
		for dir := path.Dir(m.name); dir != "."; dir = path.Dir(dir) {
			names[dir] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		folders = append(folders, member{name: name, mode: modeFolder})
	}
	return folders
}

// newc writes a cpio archive. The library that reads them can't write a device's number.
func newc(members []member) []byte {
	var b bytes.Buffer
	align := func() { b.Write(make([]byte, -b.Len()&3)) }
	for n, m := range append(slices.Clip(members), member{name: "TRAILER!!!"}) {
		b.WriteString("070701")
		// Inode, mode, owner, group, links, time, size, its disk, its own device, the name's size, checksum.
		for _, field := range []uint32{uint32(n + 1), m.mode, 0, 0, 1, 0, uint32(len(m.data)), 0, 0, m.major, m.minor, uint32(len(m.name) + 1), 0} {
			fmt.Fprintf(&b, "%08X", field)
		}
		b.WriteString(m.name + "\x00")
		align()
		b.Write(m.data)
		align()
	}
	return b.Bytes()
}

// compress uses the best codec that the kernel has for an initramfs.
func (k *kernel) compress(archive []byte) ([]byte, error) {
	if k.config["CONFIG_RD_ZSTD"] {
		z, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithWindowSize(8<<20), zstd.WithEncoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return z.EncodeAll(archive, nil), nil
	}
	if on, known := k.config["CONFIG_RD_GZIP"]; known && !on {
		return archive, nil
	}
	var packed bytes.Buffer
	z := gzip.NewWriter(&packed)
	if _, err := z.Write(archive); err != nil {
		return nil, err
	}
	err := z.Close()
	return packed.Bytes(), err
}

// Package rawdisk reads a raw disk file as firmware would, and mounts its root file system as a booted system would.
package rawdisk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// partition is one as sfdisk lists it. Start and Size are in sectors.
type partition struct {
	Node, Type  string
	Start, Size int64
}

const sectorSize = 512

// espTypes mark an EFI system partition in a GPT and in an MBR.
var espTypes = []string{"C12A7328-F81F-11D2-BA4B-00A0C93EC93B", "ef"}

// partitions returns none if the disk has no valid table.
func partitions(disk string) ([]partition, error) {
	out, err := exec.Command("sfdisk", "--json", disk).Output()
	if errors.As(err, new(*exec.ExitError)) {
		return nil, nil
	}
	var listing struct {
		PartitionTable struct{ Partitions []partition }
	}
	if err == nil {
		// Remarks on the table may come first.
		err = json.Unmarshal(out[max(0, bytes.IndexByte(out, '{')):], &listing)
	}
	if err != nil {
		return nil, fmt.Errorf("read the partitions of %s: %w", disk, err)
	}
	return listing.PartitionTable.Partitions, nil
}

// Bootable reports whether firmware would boot a disk: it has partitions, and an ESP for UEFI or boot code for a BIOS.
func Bootable(disk string, uefi bool) (bool, error) {
	code, err := readAt(disk, 0, 440)
	if err != nil {
		return false, err
	}
	table, err := partitions(disk)
	if uefi {
		return slices.ContainsFunc(table, func(p partition) bool { return slices.Contains(espTypes, p.Type) }), err
	}
	return len(table) > 0 && slices.Max(code) > 0, err
}

// findRoot returns the largest partition that holds ext4.
func findRoot(disk string) (root partition, err error) {
	const magicOffset, magic = 1024 + 0x38, "\x53\xef"
	table, err := partitions(disk)
	for _, p := range table {
		if found, _ := readAt(disk, p.Start*sectorSize+magicOffset, len(magic)); string(found) == magic && p.Size > root.Size {
			root = p
		}
	}
	if err == nil && root.Size == 0 {
		err = fmt.Errorf("%s has no partition with ext4", disk)
	}
	return root, err
}

// growRoot does growpart's job, and returns the root partition as it is afterwards.
func growRoot(disk string) (partition, error) {
	root, err := findRoot(disk)
	if err != nil {
		return root, err
	}
	info, err := os.Stat(disk)
	// What alignment and the backup table leave over is not worth a write.
	if err != nil || info.Size()-(root.Start+root.Size)*sectorSize < 4<<20 {
		return root, err
	}
	number := root.Node[len(strings.TrimRight(root.Node, "0123456789")):]
	sfdisk := exec.Command("sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", "-N", number, disk)
	sfdisk.Stdin = strings.NewReader(", +\n")
	if err := run(sfdisk); err != nil {
		return root, err
	}
	return findRoot(disk)
}

func readAt(path string, offset int64, size int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, size)
	_, err = f.ReadAt(data, offset)
	return data, err
}

func run(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd.Args[0], err, bytes.TrimSpace(out))
	}
	return nil
}

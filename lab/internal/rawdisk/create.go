package rawdisk

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
)

// Blank makes a sparse disk of zeros.
func Blank(disk string, size int64) error {
	return errors.Join(os.WriteFile(disk, nil, 0o600), os.Truncate(disk, size))
}

// Noise makes a disk of random data, which is the same for the same seed.
func Noise(disk string, size int64, seed string) error {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256([]byte(seed))).Read(data) // never fails
	return os.WriteFile(disk, data, 0o600)
}

// Used makes a disk that does not boot, with one partition of 1 GiB that holds ext4 with the label "data".
func Used(disk string, size int64) error {
	if err := Blank(disk, size); err != nil {
		return err
	}
	const start = 2048
	sfdisk := exec.Command("sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", disk)
	sfdisk.Stdin = strings.NewReader(fmt.Sprintf("label: gpt\nstart=%d, size=1GiB, type=linux\n", start))
	if err := run(sfdisk); err != nil {
		return err
	}
	return run(exec.Command("mke2fs", "-q", "-F", "-t", "ext4", "-L", "data", "-E", fmt.Sprint("offset=", start*sectorSize), disk, "1G"))
}

// Holding makes a disk that is one file system, with a copy of a folder and no room that only root may use.
func Holding(disk string, size int64, folder string) error {
	if err := Blank(disk, size); err != nil {
		return err
	}
	return run(exec.Command("mke2fs", "-q", "-F", "-t", "ext4", "-m", "0", "-E", "lazy_journal_init=1", "-d", folder, disk))
}

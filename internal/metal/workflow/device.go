package workflow

import (
	"regexp"
	"strconv"
	"strings"
)

// formatPartition names a partition as the kernel and udev do.
func formatPartition(disk string, number int) string {
	return partitionPrefix(disk) + strconv.Itoa(number)
}

func partitionPrefix(disk string) string {
	switch {
	case strings.HasPrefix(disk, "/dev/disk/"):
		return disk + "-part"
	case strings.TrimRight(disk, "0123456789") != disk:
		return disk + "p"
	}
	return disk
}

var (
	partitionNumber = regexp.MustCompile(`^[1-9][0-9]{0,2}$`)
	anyPartition    = regexp.MustCompile(`^/dev/(?:disk/.*-part|[a-z0-9]*[0-9]p|(?:sd|vd|xvd|hd)[a-z]+)([1-9][0-9]{0,2})$`)
)

// partition reads a variable that names a device, and gives the number of the partition, or 0 for
// the whole disk. Until the disk is known, any device passes.
func (s *step) partition(variable string) int {
	device, disk := s.required(variable), s.machine.Disk
	switch {
	case device == "":
		return 0
	case !strings.HasPrefix(device, "/dev/"):
		s.refuse("%s is %q, which is not in /dev; use {{ index .Hardware.Disks 0 }}", variable, device)
		return 0
	case disk.Device == "":
		n, _ := strconv.Atoi(anyPartition.ReplaceAllString(device, "$1"))
		return n
	}
	for _, name := range append([]string{disk.Device}, disk.Paths...) {
		if device == name {
			return 0
		}
		if rest, ok := strings.CutPrefix(device, partitionPrefix(name)); ok && partitionNumber.MatchString(rest) {
			n, _ := strconv.Atoi(rest)
			return n
		}
	}
	s.refuse("%s is %s, but the machine's disk is %s, and a workflow touches no other; "+
		"use {{ index .Hardware.Disks 0 }} or {{ formatPartition (index .Hardware.Disks 0) N }}", variable, device, disk.Device)
	return 0
}

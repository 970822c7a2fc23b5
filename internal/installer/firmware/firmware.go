//go:build linux

// Package firmware tells UEFI firmware which system to boot.
package firmware

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"slipway.dev/slipway/internal/installer/job"
)

// Variables is the folder where efivarfs is mounted.
type Variables string

// globalSuffix is the GUID of the variables that the UEFI specification defines.
const globalSuffix = "-8be4df61-93ca-11d2-aa0d-00e098032b8c"

// labelPrefix marks the entries that may be replaced. A distribution's name alone could also be
// that of a system on another disk.
const labelPrefix = "Slipway: "

// BootEntry makes esp's loader the next and the first thing that the machine boots. It reuses the
// entry of an earlier install, or one for the same loader, and leaves one entry of Slipway's.
func (v Variables) BootEntry(esp job.ESP) error {
	if esp.Label == "" || !strings.HasPrefix(esp.Loader, `\`) || esp.Number < 1 {
		return fmt.Errorf("a boot entry needs a label, a partition and a loader's full path, not %q, %d and %q", esp.Label, esp.Number, esp.Loader)
	}
	order, err := v.order()
	if err != nil {
		return err
	}
	esp.Label = labelPrefix + esp.Label
	want := optionFor(esp)
	number, stale, err := v.choose(want, order)
	if err != nil {
		return err
	}
	if err := v.write(entryName(number), want.marshal()); err != nil {
		return err
	}
	// Some firmware puts the network first again at each start, or refuses a new order.
	next := le.AppendUint16(nil, number)
	errNext := v.write("BootNext", next)
	newOrder := slices.Clone(next)
	for _, other := range order {
		if other != number && !slices.Contains(stale, other) {
			newOrder = le.AppendUint16(newOrder, other)
		}
	}
	if err := v.write("BootOrder", newOrder); err != nil {
		return err
	}
	errs := []error{errNext}
	for _, other := range stale {
		errs = append(errs, os.Remove(v.path(entryName(other))))
	}
	return errors.Join(errs...)
}

// ForgetNext is for a start without the firmware. BootNext would otherwise wait, and win over a
// later netboot that the BMC asks for.
func (v Variables) ForgetNext() error {
	if err := os.Remove(v.path("BootNext")); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}

// choose gives the entry to write, and those that earlier installs have left.
func (v Variables) choose(want loadOption, order []uint16) (number uint16, stale []uint16, err error) {
	files, err := os.ReadDir(string(v))
	if err != nil {
		return 0, nil, fmt.Errorf("list the UEFI variables: %w", err)
	}
	var labelled, sameLoader []uint16
	taken := slices.Clone(order) // firmware lists entries that it makes only when their device is there
	for _, file := range files {
		n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSuffix(file.Name(), globalSuffix), "Boot"), 16, 16)
		if err != nil || file.Name() != entryName(uint16(n))+globalSuffix {
			continue
		}
		taken = append(taken, uint16(n))
		data, _ := v.read(entryName(uint16(n))) // one that can't be read is someone else's
		switch option := parseOption(data); {
		case option.isOurs():
			labelled = append(labelled, uint16(n))
		case option.sameLoader(want):
			sameLoader = append(sameLoader, uint16(n))
		}
	}
	switch {
	case len(labelled) > 0:
		return labelled[0], labelled[1:], nil
	case len(sameLoader) > 0:
		return sameLoader[0], nil, nil
	}
	for n := range 1 << 16 {
		if !slices.Contains(taken, uint16(n)) {
			return uint16(n), nil, nil
		}
	}
	return 0, nil, errors.New("the firmware has no free boot entry; delete some in its setup")
}

func (v Variables) order() ([]uint16, error) {
	data, err := v.read("BootOrder")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the UEFI boot order: %w", err)
	}
	var order []uint16
	for ; len(data) >= 2; data = data[2:] {
		order = append(order, le.Uint16(data))
	}
	return order, nil
}

// read drops the attributes, which efivarfs puts before the value.
func (v Variables) read(name string) ([]byte, error) {
	data, err := os.ReadFile(v.path(name))
	return data[min(4, len(data)):], err
}

// write spares the flash memory a value that it already has.
func (v Variables) write(name string, value []byte) error {
	if old, err := v.read(name); err == nil && bytes.Equal(old, value) {
		return nil
	}
	const nonVolatile, bootService, runtime = 1, 2, 4
	data := append(le.AppendUint32(nil, nonVolatile|bootService|runtime), value...)
	if err := os.WriteFile(v.path(name), data, 0o644); err != nil {
		return fmt.Errorf("set the UEFI variable %s: %w; choose the disk in the firmware's setup", name, errors.Unwrap(err))
	}
	return nil
}

func (v Variables) path(name string) string { return filepath.Join(string(v), name+globalSuffix) }

func entryName(number uint16) string { return fmt.Sprintf("Boot%04X", number) }

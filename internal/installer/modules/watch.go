//go:build linux

package modules

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// parallelLoads is more than most machines need, as a driver's probe mostly sleeps.
const parallelLoads = 8

// Watcher loads the drivers of the devices that are there, and of those that appear.
type Watcher struct {
	loader *Loader
	sys    string
	log    func(string)
	slots  chan struct{}

	mu      sync.Mutex
	seen    map[string]bool // modaliases
	started map[string]bool // modules
	loading []string
	// changed is when there was last a sign that a disk may be on its way.
	changed time.Time
}

// Watch starts a watcher that lasts as long as the process.
func (l *Loader) Watch(log func(string)) (*Watcher, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_KOBJECT_UEVENT)
	if err == nil {
		err = unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: 1})
	}
	if err != nil {
		return nil, fmt.Errorf("listen for new devices: %w", err)
	}
	w := newWatcher(l, "/sys", log)
	go w.listen(fd)
	w.scan()
	return w, nil
}

func newWatcher(l *Loader, sys string, log func(string)) *Watcher {
	return &Watcher{
		loader: l, sys: sys, log: log, slots: make(chan struct{}, parallelLoads),
		seen: map[string]bool{}, started: map[string]bool{}, changed: time.Now(),
	}
}

func (w *Watcher) listen(fd int) {
	buffer := make([]byte, 8<<10)
	for {
		switch n, err := unix.Read(fd, buffer); {
		case err == nil:
			w.event(strings.Split(string(buffer[:n]), "\x00"))
		case !errors.Is(err, unix.EINTR):
			// The queue overflowed.
			w.scan()
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// scan reads uevent files, since some buses, such as MMC, have no modalias file.
func (w *Watcher) scan() {
	for _, file := range append(w.glob("bus/*/devices/*/uevent"), w.glob("class/dmi/id/uevent")...) {
		if data, err := os.ReadFile(file); err == nil {
			w.event(strings.Split(string(data), "\n"))
		}
	}
}

var storageSubsystems = []string{"block", "scsi", "sas", "fc_", "ata", "nvme", "usb", "mmc", "virtio", "pci"}

func (w *Watcher) event(fields []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.Contains(fields, "ACTION=remove") || slices.Contains(fields, "ACTION=change") || slices.Contains(fields, "DEVTYPE=partition") {
		return
	}
	for _, field := range fields {
		switch key, value, _ := strings.Cut(field, "="); {
		case key == "SUBSYSTEM" && slices.ContainsFunc(storageSubsystems, func(s string) bool { return strings.HasPrefix(value, s) }):
			w.changed = time.Now()
		case key == "MODALIAS" && !w.seen[value]:
			w.seen[value] = true
			for _, name := range w.loader.allowed(w.loader.index.match(value)) {
				if !w.started[name] {
					w.started[name] = true
					w.loading = append(w.loading, name)
					go w.load(name)
				}
			}
		}
	}
}

func (w *Watcher) load(name string) {
	w.slots <- struct{}{}
	err := w.loader.loadWithDependencies(name)
	<-w.slots
	switch {
	case err == nil:
		w.log("loaded the driver " + name)
	case !errors.Is(err, unix.ENODEV): // the driver's way to say that this is not its hardware
		w.log(err.Error())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.loading = slices.DeleteFunc(w.loading, func(other string) bool { return other == name })
	w.changed = time.Now()
}

func (w *Watcher) glob(pattern string) []string {
	files, _ := filepath.Glob(filepath.Join(w.sys, pattern)) // only a bad pattern is an error
	return files
}

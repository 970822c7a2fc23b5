//go:build linux

package modules

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// No controller says that it has found all its disks, so a quiet spell has to stand for that.
const (
	quiet = time.Second
	// quietSlowBus covers SAS and Fibre Channel discovery, and usb-storage's delay before its scan.
	quietSlowBus = 5 * time.Second
	quietNoDisk  = 15 * time.Second
	settleLimit  = time.Minute
)

// Settle waits, for at most a minute, until no more disks are likely to appear.
func (w *Watcher) Settle(ctx context.Context) {
	start, said := time.Now(), ""
	for ctx.Err() == nil {
		reason := w.unsettled(time.Now())
		switch waited := time.Since(start); {
		case reason == "":
			return
		case waited > settleLimit:
			w.log("no longer waiting for " + reason + "; a disk may be missing")
			return
		case waited > 2*quiet && reason != said:
			w.log("waiting for " + reason)
			said = reason
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// unsettled names what there is to wait for, if anything.
func (w *Watcher) unsettled(now time.Time) string {
	w.mu.Lock()
	loading, still := strings.Join(w.loading, ", "), now.Sub(w.changed)
	w.mu.Unlock()
	if loading != "" {
		return "the drivers " + loading
	}
	for _, file := range w.glob("class/nvme/*/state") {
		state, _ := os.ReadFile(file) // a controller that has gone needs no wait
		if slices.Contains([]string{"new\n", "connecting\n", "resetting\n"}, string(state)) {
			return "the controller " + filepath.Base(filepath.Dir(file))
		}
	}
	slowBuses := slices.Concat(w.glob("class/sas_host/*"), w.glob("class/fc_host/*"), w.glob("bus/usb/drivers/usb-storage/*:*"), w.glob("bus/usb/drivers/uas/*:*"))
	switch {
	case still < quietNoDisk && len(w.glob("block/[^s]*/device"))+len(w.glob("block/sd*/device")) == 0: // sr is optical
		return "a first disk"
	case still < quietSlowBus && len(slowBuses) > 0, still < quiet:
		return "more disks"
	}
	return ""
}

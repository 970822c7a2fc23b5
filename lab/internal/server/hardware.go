package server

import (
	"context"
	"fmt"

	"slipway.dev/slipway/lab/internal/rawdisk"
)

// hardware runs as QEMU, or as a container on its disk.
type hardware struct {
	Board
	console *console
}

func (h *hardware) choose(ctx context.Context, once Device, media string) (Device, error) {
	switch once {
	case Network:
		return Network, nil
	case CD:
		err := fetchMedia(ctx, media, h.path(mediaFile))
		if err == nil {
			return CD, nil
		}
		fmt.Fprintf(h.console, "\r\nslipway-lab: the CD cannot be read: %v\r\n", err)
	}
	if bootable, err := rawdisk.Bootable(h.Disk(0), h.Firmware != BIOS); bootable || err != nil {
		return Disk, err
	}
	return Network, nil
}

func (h *hardware) boot(ctx context.Context, from Device, w watcher) (ending, error) {
	if from == Disk && !h.Real {
		// Firmware would use up a BootNext now. As none runs, its settings go back to the defaults.
		if err := h.resetFirmware(); err != nil {
			return 0, err
		}
		return h.runContainer(ctx, w)
	}
	return h.runQEMU(ctx, from, w)
}

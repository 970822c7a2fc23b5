package server

import (
	"os"
	"os/exec"
	"strings"
)

// startSwitch boots the guest that a bond is cabled to. Its first NIC is the server's port on the lab's bridge.
func (b Board) startSwitch(failed chan<- error) error {
	tap, err := b.tap()
	if err != nil {
		return err
	}
	defer tap.Close()
	log, err := appendTo(b.beside(".switch.log"))
	if err != nil {
		return err
	}
	defer log.Close()

	a := newGuest(1, 256)
	// QEMU's default MAC addresses would be the same in every switch.
	mac := b.Station.MAC()
	mac[3] = 0x80
	a.add("-netdev tap,id=lab,fd=3 -device virtio-net-pci,netdev=lab,romfile=,mac=%s", mac)
	for n := range 2 {
		mac[3]++
		a.addCable(n, b.Server, true, ",mac="+mac.String())
	}
	cmd := exec.Command(qemu, append(a, "-kernel", b.Parts.SwitchKernel, "-initrd", b.Parts.SwitchInitramfs,
		"-append", strings.Join(KernelArgs, " ")+" ipv6.disable=1 panic=-1")...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{tap}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { failed <- ended("the switch", cmd.Wait()) }()
	return nil
}

// Package ipxe writes scripts for unpatched iPXE, from 2019 on, under BIOS and UEFI.
// No script loops for ever: each ends in a kernel, another script or the next boot device.
package ipxe

import (
	"errors"
	"fmt"
	"strings"
)

// Linux is a kernel to start.
type Linux struct {
	// Kernel and Initrd are URLs, or names relative to the script's own URL.
	Kernel, Initrd string
	// Args must each pass CheckArg.
	Args []string
}

const (
	// leave goes on to the next boot device. After a loader that reports success, EDK2 opens its
	// setup menu and stays there, so under UEFI it has to be a failure.
	leave = "iseq ${platform} efi && exit 1 || exit 0\n"

	// stall is how many milliseconds a download may make no progress. By default iPXE waits for ever.
	stall = "--timeout 30000"

	// start and retry enclose an attempt. iPXE itself prints the error of a command that fails.
	start = `#!ipxe
set slipway-tries:int8 0
:attempt
`
	retry = `inc slipway-tries
iseq ${slipway-tries} 5 && goto give-up ||
sleep 2 ||
goto attempt
:give-up
`
)

// Boot gives a script that starts l. If l can't be written as a script, the script says so and exits.
func Boot(l Linux) []byte {
	problems := []error{checkURL(l.Kernel), checkURL(l.Initrd)}
	for _, arg := range l.Args {
		problems = append(problems, CheckArg(arg))
	}
	if err := errors.Join(problems...); err != nil {
		return Exit("Slipway can't start the kernel: " + err.Error())
	}
	// imgfree: every image that is still loaded would become part of the initramfs.
	// initrd=: under UEFI, older kernels, and any under an older iPXE, find it only by name.
	// kernel.img: under UEFI the name leads the command line, and Linux hands a word with no dot to init.
	return fmt.Appendf(nil, start+`imgfree
kernel %[1]s --name kernel.img %[2]s %[4]s || goto failed
initrd %[1]s --name initrd %[3]s || goto failed
boot ||
:failed
`+retry+"%[5]s"+leave,
		stall, l.Kernel, l.Initrd, strings.Join(append([]string{"initrd=initrd"}, l.Args...), " "),
		echo("Slipway could not load or start the kernel, for the reason above. Going on to the next boot device."))
}

// Chain gives a script for autoexec.ipxe. On one interface after another, it asks for an address and then
// for the script at url. That may hold settings, such as ${netX/mac:hexhyp} for the interface in use.
func Chain(url string) []byte {
	if err := checkURL(url); err != nil {
		return Exit("Slipway can't fetch its script: " + err.Error())
	}
	// --configurator: by default iPXE also waits for an IPv6 router.
	// --replace: otherwise the other script's exit would look like a failure here, and be tried again.
	return fmt.Appendf(nil, start+`set slipway-nic:int8 0
:interface
isset ${net${slipway-nic}/mac} || goto failed
ifclose
ifconf --configurator dhcp net${slipway-nic} && chain %s --autofree --replace %s ||
inc slipway-nic
goto interface
:failed
`+retry+"%s"+leave,
		stall, url, echo("Slipway's boot service did not answer, for the reason above. Going on to the next boot device."))
}

// Exit gives a script that shows message and goes on to the next boot device.
func Exit(message string) []byte {
	return []byte("#!ipxe\n" + echo(message) + leave)
}

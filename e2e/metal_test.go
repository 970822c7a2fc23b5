//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/plan"
)

// TestMetal takes one UEFI server from off to a Ready node, beside an SSH host.
func TestMetal(t *testing.T) {
	l := up(t, "--control-planes", "1", "--workers", "1", "--metal", "w1:two-disks")
	other := l.diskSum("w1", 1)

	l.stage("a plan switches nothing on", func(l lab) {
		l.contains(l.ok(l.Slipway("plan")), "boot the installer: w1", "it is off")
		l.contains(l.ok(l.Slipway("power", "status")), "w1       off")
		if _, err := os.Stat(l.Path(".slipway")); err == nil || l.events("w1") != "" {
			l.t.Fatalf("it left .slipway, or the server did this: %s", l.events("w1"))
		}
	})
	l.stage("nor does a dead BMC or a bad checksum", func(l lab) {
		undo := l.edit("machines:", "timeouts: {bmc: 3s}\nmachines:")
		l.ok(l.Control("bmc", "w1", "off"))
		l.refused(l.Slipway("apply", "--yes"), "w1", "10.77.0.121", "Check its bmc settings", "nothing was changed")
		l.ok(l.Control("bmc", "w1", "on"))
		undo()

		defer l.edit(regexp.MustCompile(`sha256: "\w+"`).FindString(l.read("cluster.yaml")), `sha256: "`+strings.Repeat("ab", 32)+`"`)()
		l.refused(l.Slipway("apply", "--yes"), "checksum mismatch")
		l.equal("events", l.events("w1"), "")
	})
	l.stage("from off to Ready", func(l lab) {
		l.t.Log(l.apply())
		l.ready("cp1", "w1")
		l.equal("events", l.events("w1"), installedOnce("network"))
		l.equal("the other disk", l.diskSum("w1", 1), other)
		l.equal("host name", l.overSSH("10.77.0.21", "hostname"), "w1")
		l.contains(l.read(".slipway/lab/logs/w1.log"), "serial w1-0", "console: ")
	})
	l.stage("naming it again does nothing", func(l lab) {
		l.contains(l.apply("--erase", "w1"), "Nothing to do.")
		l.equal("events", l.events("w1"), installedOnce("network"))
	})
	l.stage("cut off, it is left alone by a new workstation too", func(l lab) {
		l.check(os.Rename(l.Path(".slipway"), l.Path("elsewhere")))
		l.ok(l.Control("partition", "w1", "on"))
		l.refused(l.Slipway("apply", "--yes", "--erase", "w1"), "w1 could not be reached, and was left as it is")
		l.ok(l.Control("partition", "w1", "off"))
		l.equal("events", l.events("w1"), installedOnce("network"))
		l.check(os.RemoveAll(l.Path(".slipway")))
		l.check(os.Rename(l.Path("elsewhere"), l.Path(".slipway")))
	})
	l.stage("off, it is only switched on", func(l lab) {
		l.contains(l.ok(l.Slipway("power", "off", "w1")), "off")
		l.apply()
		l.equal("events", l.events("w1"), installedOnce("network")+", power off, power on, boot disk")
		l.healthy(1)
	})
}

func TestMetalFaults(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "1", "--workers", "0", "--metal", "cp1:two-disks:used")
	before, other := l.diskSum("cp1", 0), l.diskSum("cp1", 1)
	writing := moment{"cp1/install", plan.Progress}

	l.stage("no guess between two disks", func(l lab) {
		defer l.edit(", disk: {serial: cp1-0}", "")()
		console := l.start("console", "cp1")
		l.refused(l.Slipway("apply", "--yes", "--erase", "cp1"), "several disks", "serial cp1-0", "serial cp1-1")
		console.says("iPXE")
		console.kill()
	})
	l.stage("data needs a name", func(l lab) {
		l.refused(l.Slipway("apply", "--yes"), "holds data", "ext4", "--erase cp1")
		l.equal("the disk", l.diskSum("cp1", 0), before)
	})
	l.stage("a killed apply", func(l lab) {
		run := l.start("apply", "--yes", "--erase", "cp1", "-o", "json")
		run.reaches(writing)
		run.kill()
	})
	l.stage("a power cut in mid-write", func(l lab) {
		run := l.start("apply", "--yes", "--erase", "cp1", "-o", "json")
		run.reaches(writing)
		l.equal("events", l.events("cp1"), "power on, boot network")
		l.ok(l.Control("power", "cp1", "off"))
		run.exits(1)
		l.contains(run.stderr.String(), "lost power during the install", "Apply again")
	})
	l.stage("killed again, in the first boot", func(l lab) {
		run := l.start("apply", "--yes", "-o", "json")
		run.reaches(moment{"cp1/boot", plan.Started})
		run.kill()
		l.contains(run.stderr.String(), "an install on the disk was cut off")
	})
	l.stage("the same command finishes it", func(l lab) {
		l.apply("--erase", "cp1")
		l.ready("cp1")
		l.equal("events", l.events("cp1"), "power on, boot network, power off, "+installedOnce("network"))
		l.equal("the other disk", l.diskSum("cp1", 1), other)
	})
	l.stage("a new workstation finds the stamp, and erases nothing", func(l lab) {
		l.sh("cp1", "echo precious > /root/data; sync")
		l.ok(l.Slipway("power", "off", "cp1"))
		l.check(os.RemoveAll(l.Path(".slipway")))
		l.contains(l.apply("--erase", "cp1"), "its disk holds this install already")
		l.equal("data", l.overSSH("10.77.0.11", "sudo cat /root/data"), "precious")
	})
}

// TestMetalCluster has each kind of firmware and of BMC in one cluster.
func TestMetalCluster(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "3", "--workers", "1", "--metal", "cp1,cp2:bios,cp3:http:redfish,w1:manual:qcow2")
	// The Redfish BMC's certificate is then pinned on first use.
	l.edit(regexp.MustCompile(`, fingerprint: "[^"]+"`).FindString(l.read("cluster.yaml")), "")
	l.refused(l.Slipway("apply", "--yes"), "cp3", "SHA256:", "--accept-host-keys")
	l.equal("events", l.events("cp1"), "")

	run := l.start("apply", "--yes", "--accept-host-keys")
	run.says("switch on w1 now")
	l.ok(l.Control("power", "w1", "on"))
	run.exits(0)
	t.Log(&run.stderr)
	l.check(l.SaveKubeconfig())
	l.ready(fourHosts...)
	l.healthy(3)
	for _, name := range fourHosts {
		l.equal("events of "+name, l.events(name), installedOnce("network"))
	}
	l.contains(l.ok(l.Slipway("power", "status", "cp3")), "on")
	l.nothingToDo()
}

func TestMetalBesideDHCPAndFromISO(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "1", "--workers", "2", "--metal", "cp1:proxy,w1:proxy:bios,w2:iso")
	t.Log(l.apply())
	l.ready("cp1", "w1", "w2")
	l.equal("events", l.events("w2"), installedOnce("cd"))

	l.ok(l.Slipway("installer", "iso", "w2", "--out", "stick.iso"))
	if iso := l.read("stick.iso"); strings.Contains(iso, l.read("bmc_password")) || len(iso) < 10<<20 {
		t.Errorf("the ISO, of %d bytes, holds the BMC's password or no installer", len(iso))
	}
	l.refused(l.Slipway("installer", "iso", "w2", "--out", "stick.iso"), "exists already")
}

func TestMetalBehindARelay(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "1", "--workers", "0", "--metal", "cp1:relay")
	l.apply()
	l.ready("cp1")
}

// TestMetalWithItsOwnKernel boots the written disk in the guest. That is too slow for Kubernetes, so it ends at SSH.
func TestMetalWithItsOwnKernel(t *testing.T) {
	long(t)
	for _, c := range []struct{ name, server, settings, events, command, want string }{
		{"through the firmware", "cp1:real", "", installedOnce("network"),
			"cat /sys/firmware/efi/efivars/BootCurrent-* | tail -c 2 | od -An -tx2 | xargs -I% sh -c 'cat /sys/firmware/efi/efivars/Boot$(echo % | tr a-f A-F)-*' | tr -d '\\0'", `\EFI\`},
		{"by kexec", "cp1:real:bios", "install: {finish: kexec}\n", "power on, boot network", "findmnt -no SOURCE /", "/dev/vda"},
		{"on a bond with a VLAN", "cp1:bond", "", installedOnce("cd"), "cat /proc/net/bonding/*; ip -o -d link; ip -o -4 address", "802.1Q id 77"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := up(t, "--control-planes", "1", "--workers", "0", "--metal", c.server)
			l.edit("machines:", c.settings+"machines:")
			run := l.start("apply", "--yes", "-o", "json")
			run.reaches(moment{"cp1/boot", plan.Finished})
			run.kill()
			t.Log(&run.stderr)
			l.equal("events", l.events("cp1"), c.events)
			l.contains(l.overSSH("10.77.0.11", c.command), c.want)
		})
	}
}

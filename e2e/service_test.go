//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

func TestDiscover(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "1", "--workers", "2", "--metal", "w1:manual,w2:manual:bios:two-disks")
	disks := l.diskSum("w1", 0) + l.diskSum("w2", 0) + l.diskSum("w2", 1)
	l.unlist("w1")
	l.unlist("w2")
	run := l.start("discover", "--range", "10.77.0.200-10.77.0.210", "--count", "2")
	run.says("Switch them on now")
	l.refused(l.Slipway("serve"), "port", fmt.Sprint(run.cmd.Process.Pid))
	l.ok(l.Control("power", "w1", "on"))
	l.ok(l.Control("power", "w2", "on"))
	run.exits(0)

	entries := run.stdout.String()
	t.Log(entries)
	l.contains(entries, `mac: "52:54:00:77:00:15"`, `disk: {serial: "w1-0"}`, "serial w2-0", "serial w2-1", "# disk: {serial: SERIAL}", "BIOS", "UEFI")
	l.equal("the disks", l.diskSum("w1", 0)+l.diskSum("w2", 0)+l.diskSum("w2", 1), disks)
	l.eventually(func() error {
		if got := l.events("w1") + "; " + l.events("w2"); !strings.HasPrefix(got, "power on, boot network, power off; power on, boot network, reset") {
			return fmt.Errorf("events: %s", got)
		}
		return nil
	})

	for _, address := range []string{"10.77.0.21/24", "10.77.0.22/24"} {
		entries = strings.Replace(entries, "# role: worker\n    # address: ADDRESS/PREFIX", "role: worker\n    group: metal\n    address: "+address, 1)
	}
	l.write("cluster.yaml", l.read("cluster.yaml")+entries)
	l.contains(l.ok(l.Slipway("validate")), "2 workers")
}

const workflow = `version: "0.1"
name: custom
global_timeout: 3000
tasks:
  - name: install
    worker: "{{.device_1}}"
    actions:
      - name: stream
        image: quay.io/tinkerbell/actions/image2disk:latest
        timeout: 1500
        environment: {IMG_URL: "%s", DEST_DISK: "{{ index .Hardware.Disks 0 }}", COMPRESSED: true}
      - name: greet
        image: quay.io/tinkerbell/actions/writefile:latest
        timeout: 90
        environment:
          DEST_DISK: {{ formatPartition (index .Hardware.Disks 0) 1 }}
          FS_TYPE: ext4
          DEST_PATH: /etc/greeting
          CONTENTS: "hello {{ .rack }}"
          UID: 0
          GID: 0
          MODE: 0640
          DIRMODE: 0755
      - name: command
        image: quay.io/tinkerbell/actions/cexec:latest
        timeout: 90
        environment:
          BLOCK_DEVICE: {{ formatPartition (index .Hardware.Disks 0) 1 }}
          FS_TYPE: ext4
          CHROOT: y
          DEFAULT_INTERPRETER: /bin/sh -c
          CMD_LINE: stat -c 'its mode is %%a' /etc/greeting
      - {name: reboot, image: "127.0.0.1/embedded/reboot", timeout: 90}
`

// TestServiceOnAnotherHost also covers a workflow, and user data from the metadata service.
func TestServiceOnAnotherHost(t *testing.T) {
	long(t)
	l := up(t, "--control-planes", "1", "--workers", "1", "--metal", "w1")
	image := regexp.MustCompile(`image: {url: "([^"]+)"`).FindStringSubmatch(l.read("cluster.yaml"))[1]
	l.write("workflow.yaml", fmt.Sprintf(workflow, image))
	l.edit("boot: {address: 10.77.0.1}", `boot: {address: 10.77.0.11, host: 10.77.0.11}
install: {workflow: workflow.yaml, values: {rack: seven}, datasource: ec2, userData: "#!/bin/sh\necho ran > /root/user-data\n"}`)
	l.refused(l.Slipway("apply", "--yes"), "boot.host", "no slipway serve is running")

	bin, err := os.Getwd()
	l.check(err)
	l.ok(l.Exec("scp", "-F", "none", "-i", "id_ed25519", "-o", "UserKnownHostsFile=known_hosts",
		bin+"/../bin/slipway", bin+"/../bin/slipway-node-linux-"+runtime.GOARCH, "cluster.yaml", "bmc_password", "root@10.77.0.11:"))
	l.sh("cp1", "systemd-run --unit boot --working-directory /root --setenv HOME=/root /root/slipway serve")
	l.eventually(func() error { return l.Shell("cp1", "journalctl -u boot | grep Serving").Err() })
	l.contains(l.sh("cp1", "journalctl -u boot"), "Missing: the installer for amd64", "Missing: the image")

	l.apply()
	l.ready("cp1", "w1")
	l.equal("files", l.sh("w1", "cat /etc/greeting /root/user-data"), "hello sevenran")
	l.contains(l.read(".slipway/lab/logs/w1.log"), "its mode is 640", "fetched its user data")
	l.contains(l.sh("cp1", "cat /root/.slipway/lab/logs/w1.log"), "fetched iPXE")
	if _, err := os.Stat(l.Path(".slipway/lab/boot")); err == nil {
		t.Error("the workstation ran a service of its own")
	}
	l.sh("cp1", "systemctl stop boot")
	l.nothingToDo()
}

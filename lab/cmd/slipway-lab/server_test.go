//go:build e2e

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const seedFormat = `datasource_list: [NoCloud]
datasource: {NoCloud: {meta-data: {instance-id: test, local-hostname: seeded}, user-data: "#cloud-config\n{}"}}
users: [{name: lab, ssh_authorized_keys: [%q]}]
network: {version: 2, ethernets: {boot: {match: {macaddress: "52:54:00:77:00:0b"}, addresses: [10.77.0.11/24]}}}
`

// TestServers does an installer's job with ordinary tools.
func TestServers(t *testing.T) {
	dir := newDir(t)
	run(t, "up", dir, "--control-planes", "1", "--workers", "2", "--metal", "cp1:two-disks,w1:proxy", "--metal", "w2:relay:redfish")
	sh := func(script string) (string, error) {
		cmd := exec.Command(os.Args[0], "exec", dir, "--", "bash", "-eo", "pipefail", "-c", script)
		cmd.Dir = dir
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	await := func(script, want string) {
		t.Helper()
		for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(300 * time.Millisecond) {
			out, err := sh(script)
			if strings.Contains(out, want) {
				return
			}
			if time.Now().After(deadline) {
				logs, _ := sh("tail hosts/*.log | cat -v")
				t.Fatalf("%s: got %q, %v; want %q\n%s", script, out, err, want, logs)
			}
		}
	}
	must := func(script string) {
		t.Helper()
		if out, err := sh(script); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	const (
		ipmi = "ipmitool -I lanplus -C 3 -N 1 -R 2 -U admin -f bmc_password -H "
		ssh  = "ssh -F none -i id_ed25519 -o ConnectTimeout=2 -o UserKnownHostsFile=known_hosts -o StrictHostKeyChecking=accept-new lab@10.77.0.11 "
	)

	run(t, "bmc", dir, "w1", "off")
	if out, err := sh(ipmi + "10.77.0.121 power status"); err == nil {
		t.Errorf("a dead BMC said %s", out)
	}
	run(t, "bmc", dir, "w1", "on")
	await(ipmi+"10.77.0.121 power status", "is off")
	must(ipmi + "10.77.0.121 power on")
	await("cat hosts/dhcp.log", "vendor class: PXEClient:Arch:00007")

	key, err := os.ReadFile(filepath.Join(dir, "id_ed25519.pub"))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "hosts/seed"), fmt.Appendf(nil, seedFormat, strings.TrimSpace(string(key))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	must(`curl -fsS "$(grep -o 'http[^"]*zst' cluster.yaml)" | zstd -d | dd of=hosts/cp1-0.raw bs=1M iflag=fullblock conv=notrunc,sparse
		debugfs -w -R 'write hosts/seed /etc/cloud/cloud.cfg.d/99-seed.cfg' 'hosts/cp1-0.raw?offset=10485760'`)
	must(ipmi + "10.77.0.111 power on")
	await(ssh+"'hostname; df -h --output=size /'", "seeded\n Size\n 7.9G")

	must(ipmi + "10.77.0.111 chassis bootdev pxe")
	run(t, "ssh", dir, "cp1", "--", "touch /kept && systemd-run --on-active=1ms --timer-property=AccuracySec=1ms systemctl reboot")
	await("cat hosts/cp1.events", "power on\nboot disk\nreset\nboot network\n")
	await("tail -n 3 hosts/cp1.log", "Start PXE over IPv4")
	run(t, "freeze", dir, "cp1", "on")
	must(ipmi + "10.77.0.111 power reset")
	await(ssh+"ls /", "kept")
	run(t, "freeze", dir, "cp1", "on")
	run(t, "power", dir, "cp1", "off")
	if loops := loopDevices(dir); loops != nil {
		t.Errorf("a server that is off has %v", loops)
	}

	run(t, "power", dir, "cp1", "on")
	await(ssh+"hostname", "seeded")
	await("tail -n 5 hosts/cp1.events", "reset\nboot disk\npower off\npower on\nboot disk\n")
	if loopDevices(dir) == nil {
		t.Error("the search finds no loop device of a running server")
	}
	checkDown(t, dir)
}

// loopDevices finds those of a lab's disks, even if the files have been removed.
func loopDevices(dir string) (found []string) {
	files, _ := filepath.Glob("/sys/block/loop*/loop/backing_file")
	for _, file := range files {
		if backing, _ := os.ReadFile(file); strings.Contains(string(backing), dir) {
			found = append(found, file)
		}
	}
	return found
}

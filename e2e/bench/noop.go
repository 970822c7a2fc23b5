//go:build linux

package main

import (
	"errors"
	"os"
	"strings"

	"slipway.dev/slipway/e2e/labctl"
)

// ansibleConfig is the usual tuning. With Ansible's default of shared connections, only its first run logs in.
const ansibleConfig = `[defaults]
remote_user = lab
private_key_file = id_ed25519
interpreter_python = /usr/bin/python3
local_tmp = ansible
[privilege_escalation]
become = true
[ssh_connection]
pipelining = true
control_path_dir = ansible
ssh_args = -F none -o UserKnownHostsFile=known_hosts -o ControlMaster=auto -o ControlPersist=60s
`

func noop(v *verdict) error {
	const rounds = 11
	var ours, theirs sample
	err := onCluster(func(l *labctl.Lab) error {
		for _, host := range append(controlPlanes, "w1") {
			if err := l.Shell(host, "command -v python3 || { apt-get update && apt-get install --yes --no-install-recommends python3; }").Err(); err != nil {
				return err
			}
		}
		if err := os.WriteFile(l.Path("ansible.cfg"), []byte(ansibleConfig), 0o600); err != nil {
			return err
		}
		apply := func() error {
			r := l.Slipway("apply", "--yes")
			if r.Code == 0 && !strings.Contains(r.Stderr, "Nothing to do") {
				return errors.New("apply had something to do:\n" + r.Stderr)
			}
			return r.Err()
		}
		setup := func() error {
			return l.Exec("env", "LC_ALL=C.UTF-8", "ansible", "all", "-i", "10.77.0.11,10.77.0.12,10.77.0.13,10.77.0.21", "-m", "setup").Err()
		}
		for range rounds {
			if err := errors.Join(ours.time(apply), theirs.time(setup)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	ours.print("slipway apply", "s")
	theirs.print("ansible -m setup", "s")
	v.atMost("the ratio", ours.median()/theirs.median(), 0.25)
	return nil
}

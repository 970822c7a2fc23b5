package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"time"

	"slipway.dev/slipway/lab/internal/network"
)

// ChassisCommand is the argument with which ipmi_sim starts this program. It must lead to [RunChassis].
const ChassisCommand = "chassis"

const ipmiPort = 623

// See ipmi_lan(5) and ipmi_sim_cmd(5).
const (
	lanFormat = `name "%[1]s"
set_working_mc 0x20
startlan 1
  addr %[2]s %[3]d
  priv_limit admin
  allowed_auths_callback md5
  allowed_auths_user md5
  allowed_auths_operator md5
  allowed_auths_admin md5
  guid %[4]s
endlan
chassis_control "%[5]s %[1]s"
sol "tcp:%[6]s" 115200
user 2 true "%[7]s" "%[8]s" admin 10 md5
`
	ipmiCommands = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
sel_enable 0x20 1000 0x0a
mc_enable 0x20
`
)

// startIPMI returns once ipmi_sim listens.
func (b Board) startIPMI(c *console, failed chan<- error) error {
	serial, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { failed <- c.serve(serial) }()
	lan := fmt.Appendf(nil, lanFormat, b.Name, b.Station.BMC().IPv4(), ipmiPort, strings.ReplaceAll(b.uuid(), "-", ""),
		self()+" "+ChassisCommand, serial.Addr(), Username, b.Password)
	if err := errors.Join(os.WriteFile(b.path("ipmi.conf"), lan, 0o600), os.WriteFile(b.path("ipmi.emu"), []byte(ipmiCommands), 0o600)); err != nil {
		return err
	}
	cmd := exec.Command("ipmi_sim", "-n", "-c", "ipmi.conf", "-f", "ipmi.emu", "-s", ".")
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.path(""), os.Stderr, os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- ended("ipmi_sim", cmd.Wait()) }()
	for !network.Listening(cmd.Process.Pid, b.Station.BMC(), ipmiPort) {
		select {
		case err := <-exited:
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
	go func() { failed <- <-exited }()
	return nil
}

// bootNames are ipmi_sim's. It calls the hard disk "default".
var bootNames = map[Device]string{Default: "none", Network: "pxe", CD: "cdrom", Disk: "default"}

// RunChassis carries out one of ipmi_sim's commands, such as "get power" or "set boot pxe", on a server.
func RunChassis(out io.Writer, name string, words []string) error {
	return chassis(out, words, func(r Request) (Status, error) { return Ask(name, r) })
}

func chassis(out io.Writer, words []string, ask func(Request) (Status, error)) error {
	requests := map[string]Request{
		"get power": Look, "get boot": Look, "set power 1": PowerOn, "set power 0": PowerOff, "set reset 1": Reset,
	}
	for device, word := range bootNames {
		requests["set boot "+word] = Once(device)
	}
	command := strings.Join(words, " ")
	request, ok := requests[command]
	if !ok {
		return fmt.Errorf("the chassis cannot %q", command)
	}
	status, err := ask(request)
	switch {
	case err != nil:
	case command == "get boot":
		_, err = fmt.Fprintf(out, "boot:%s\n", bootNames[status.Once])
	case command == "get power" && status.On:
		_, err = fmt.Fprintln(out, "power:1")
	case command == "get power":
		_, err = fmt.Fprintln(out, "power:0")
	}
	return err
}

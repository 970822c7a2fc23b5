package bmc

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

const lanConf = `name "test"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 %[1]d
  priv_limit admin
  allowed_auths_callback none md5
  allowed_auths_user none md5
  allowed_auths_operator none md5
  allowed_auths_admin none md5
  guid 0123456789abcdef0123456789abcdef
endlan
chassis_control "/bin/sh chassis.sh"
sol "tcp:%[2]s" 115200
user 2 true "%[3]s" "%[4]s" admin 10 none md5
`

const simCommands = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02 persist_sdr
sel_enable 0x20 1000 0x0a
mc_enable 0x20
`

const chassisScript = `if [ "$1" = get ]; then
  if [ -e on ]; then echo power:1; else echo power:0; fi
  exit
fi
echo "$2 $3" >> log
[ -e deaf ] && exit
case "$2 $3" in
  "power 1") : > on ;;
  "power 0" | "shutdown 1") rm -f on ;;
esac
`

// ipmiSim is OpenIPMI's BMC, with files for a machine and a TCP listener for its serial port.
type ipmiSim struct {
	dir    string
	addr   *net.UDPAddr
	serial *net.TCPListener
	port   net.Conn
	stop   func()
}

func startIPMISim(t *testing.T) *ipmiSim {
	t.Helper()
	for _, tool := range []string{"ipmi_sim", "ipmitool"} {
		if _, err := exec.LookPath(tool); err != nil {
			if os.Getenv("CI") != "" {
				t.Fatal(err)
			}
			t.Skip("needs " + tool)
		}
	}
	serial, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = serial.Close() })
	port := listenUDP(t)
	s := &ipmiSim{dir: t.TempDir(), addr: port.LocalAddr().(*net.UDPAddr), serial: serial}
	s.write(t, "lan.conf", fmt.Sprintf(lanConf, s.addr.Port, serial.Addr(), username, password))
	s.write(t, "sim.emu", simCommands)
	s.write(t, "chassis.sh", chassisScript)
	s.write(t, "log", "")
	must(t, port.Close())
	s.start(t)
	return s
}

func (s *ipmiSim) start(t *testing.T) {
	t.Helper()
	cmd := exec.Command("ipmi_sim", "-n", "-c", "lan.conf", "-f", "sim.emu", "-s", ".")
	cmd.Dir, cmd.Stderr = s.dir, t.Output()
	must(t, cmd.Start())
	s.stop = sync.OnceFunc(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	t.Cleanup(s.stop)

	conn, err := net.DialUDP("udp", nil, s.addr)
	must(t, err)
	defer conn.Close()
	eventually(t, "ipmi_sim answer a ping", func() bool {
		_, _ = conn.Write([]byte{6, 0, 0xff, 6, 0, 0, 0x11, 0xbe, 0x80, 0, 0, 0})
		_ = conn.SetReadDeadline(time.Now().Add(time.Second))
		_, err := conn.Read(make([]byte, 100))
		return err == nil
	})
}

func (s *ipmiSim) login() Config { return login("ipmi://" + s.addr.String()) }

func (s *ipmiSim) write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *ipmiSim) wantLog(t *testing.T, want ...string) {
	t.Helper()
	got, err := os.ReadFile(filepath.Join(s.dir, "log"))
	must(t, err)
	if strings.TrimSpace(string(got)) != strings.Join(want, "\n") {
		t.Errorf("the chassis got %q, want %q", got, want)
	}
}

// serialPort is the machine's end. ipmi_sim connects once, and stays connected between consoles.
func (s *ipmiSim) serialPort(t *testing.T) net.Conn {
	t.Helper()
	if s.port == nil {
		must(t, s.serial.SetDeadline(time.Now().Add(time.Minute)))
		port, err := s.serial.Accept()
		must(t, err)
		t.Cleanup(func() { _ = port.Close() })
		must(t, port.SetDeadline(time.Now().Add(time.Minute)))
		s.port = port
	}
	return s.port
}

func (s *ipmiSim) ipmitool(t *testing.T, command ...string) string {
	t.Helper()
	args := []string{"-I", "lanplus", "-C", "3", "-H", "127.0.0.1", "-p", fmt.Sprint(s.addr.Port), "-U", username, "-P", password}
	out, err := exec.CommandContext(t.Context(), "ipmitool", append(args, command...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("ipmitool %s: %v: %s", command, err, out)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

// wantNoSessions counts with ipmitool, which sees its own.
func (s *ipmiSim) wantNoSessions(t *testing.T) {
	t.Helper()
	if out := s.ipmitool(t, "session", "info", "active"); !strings.Contains(out, "active sessions : 1 ") {
		t.Errorf("sessions are left open: %s", out)
	}
}

// relay stands between one client at a time and the BMC, and passes each packet on as often as copies says.
func (s *ipmiSim) relay(t *testing.T, copies func(packet []byte, toBMC bool) int) Config {
	conn := listenUDP(t)
	go func() {
		var client *net.UDPAddr
		packet := make([]byte, 4096)
		for {
			n, from, err := conn.ReadFromUDP(packet)
			if err != nil {
				return
			}
			to, toBMC := client, from.Port != s.addr.Port
			if toBMC {
				client, to = from, s.addr
			}
			for range copies(packet[:n], toBMC) {
				_, _ = conn.WriteToUDP(packet[:n], to)
			}
		}
	}()
	return login("ipmi://" + conn.LocalAddr().String())
}

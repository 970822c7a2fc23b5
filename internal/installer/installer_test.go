//go:build linux

package installer

import (
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/node/nodetest"
)

func TestOnlyANetbootedMachineRunsTheInstaller(t *testing.T) {
	const netboot = "quiet slipway.service=10.0.0.1:7443\n"
	for _, c := range []struct {
		pid                       int
		name, cmdline, init, self string
		want                      bool
	}{
		{1, initName, netboot, "/init", "1/exe", true},
		{9, workerName, netboot, "/init", "1/exe", true},
		{9, modprobeName, netboot, "/init", "1/exe", true},
		{1, initName, "quiet not.slipway.service=1", "/init", "1/exe", false},
		{1, "/usr/bin/slipway-node", netboot, "/usr/bin/slipway-node", "1/exe", false},
		{9, initName, netboot, "/init", "1/exe", false},
		{9, modprobeName, "quiet", "/init", "1/exe", false},
		{9, modprobeName, netboot, "/init", "other", false},
		{9, workerName, netboot, "/sbin/init", "1/exe", false},
	} {
		proc := nodetest.Make(t, nodetest.Tree{"cmdline": c.cmdline, "1/cmdline": c.init + "\x00", "1/exe": "", "other": "", "self/exe": "-> ../" + c.self})
		if invoked(proc, c.pid, c.name) != c.want {
			t.Errorf("wrong for %+v", c)
		}
	}
	nodetest.Equal(t, false, Invoked())
}

func TestRelay(t *testing.T) {
	var got []string
	output := "one\n\n" + printable(endingMark+"reboot") + "\n" + strings.Repeat("x", maxLine+1) + "\n" + endingMark + "kexec\nlast"
	relay(strings.NewReader(output), func(line string) { got = append(got, line) }, func(e ending) { got = append(got, "END "+string(e)) })
	nodetest.Equal(t, []string{"one", " reboot", strings.Repeat("x", maxLine), "x", "END kexec", "last"}, got)
}

func TestEveryConsoleGetsEveryLine(t *testing.T) {
	root := nodetest.Make(t, nodetest.Tree{"class/tty/console/active": "tty0 gone ttyS1\n", "dev/tty0": "", "dev/ttyS1": ""})
	log := &logger{}
	log.addConsoles(root, root+"/dev")
	log.say("one\x1b[2J\ntwo")
	log.drain(time.Minute)
	consoles := nodetest.Read(t, root+"/dev")
	nodetest.Equal(t, 2, len(consoles))
	for name, text := range consoles {
		if !strings.Contains(text, "slipway: one [2J\n") || !strings.HasSuffix(text, "slipway: two\n") {
			t.Errorf("%s has %q", name, text)
		}
	}
}

func TestEarlyLinesReachSyslogOnceThereIsANetwork(t *testing.T) {
	sink, err := net.ListenPacket("udp", "127.0.0.1:0")
	nodetest.Must(t, err)
	defer sink.Close()
	var up atomic.Bool
	log := &logger{}
	log.add(syslog(wire.Params{MAC: mac.Addr{2, 5: 1}, Syslog: netip.MustParseAddrPort(sink.LocalAddr().String())}, up.Load))
	log.say("early")
	log.drain(0)
	nodetest.Equal(t, 1, log.pending.Load())
	up.Store(true)
	log.say("late")
	for _, want := range []string{"02:00:00:00:00:01 early", "02:00:00:00:00:01 late"} {
		buffer := make([]byte, 100)
		n, _, err := sink.ReadFrom(buffer)
		nodetest.Must(t, err)
		nodetest.Equal(t, want, string(buffer[:n]))
	}
}

func TestAStuckOutletHoldsUpNothing(t *testing.T) {
	log := &logger{}
	log.add(func(string) { <-t.Context().Done() })
	log.say(strings.Repeat("line\n", 2*backlog))
	nodetest.Equal(t, true, log.pending.Load() <= backlog+1)
}

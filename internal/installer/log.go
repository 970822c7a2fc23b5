//go:build linux

package installer

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/installer/network"
	"slipway.dev/slipway/internal/installer/wire"
)

const (
	// maxLine keeps a line in one datagram.
	maxLine = 1024
	// backlog is how many lines an outlet keeps while it can't write. Later ones are dropped.
	backlog = 2000
)

// logger gives each outlet a queue of its own, so a stuck serial port holds up nothing.
type logger struct {
	outlets []chan string
	pending atomic.Int64
}

func (l *logger) add(write func(line string)) {
	queue := make(chan string, backlog)
	l.outlets = append(l.outlets, queue)
	go func() {
		for line := range queue {
			write(line)
			l.pending.Add(-1)
		}
	}()
}

func (l *logger) say(text string) {
	for line := range strings.Lines(text) {
		line = printable(strings.TrimRight(line, "\n"))
		for _, queue := range l.outlets {
			l.pending.Add(1)
			select {
			case queue <- line:
			default:
				l.pending.Add(-1)
			}
		}
	}
}

// drain waits for the outlets to catch up, and a moment more for the hardware to send it.
func (l *logger) drain(limit time.Duration) {
	for start := time.Now(); l.pending.Load() > 0 && time.Since(start) < limit; {
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(100 * time.Millisecond)
}

// addConsoles opens each of the kernel's consoles, as /dev/console is only the last one named.
func (l *logger) addConsoles(sys, dev string) {
	active, _ := os.ReadFile(filepath.Join(sys, "class/tty/console/active")) // standard error is left
	var consoles []*os.File
	for _, name := range slices.Compact(slices.Sorted(strings.FieldsSeq(string(active)))) {
		if f, err := os.OpenFile(filepath.Join(dev, name), os.O_WRONLY|unix.O_NOCTTY|unix.O_NONBLOCK, 0); err == nil {
			consoles = append(consoles, f)
		}
	}
	if len(consoles) == 0 {
		consoles = append(consoles, os.Stderr)
	}
	for _, console := range consoles {
		l.add(func(line string) {
			// The time is counted from the kernel's start, like that of its own lines.
			var up unix.Timespec
			_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up)
			fmt.Fprintf(console, "[%8.2f] slipway: %s\n", time.Duration(up.Nano()).Seconds(), line)
		})
	}
}

func (l *logger) addSyslog(p wire.Params) {
	l.add(syslog(p, func() bool { return network.Reachable(p.Syslog.Addr()) }))
}

// syslog holds the first line back until reachable says that it would arrive.
func syslog(p wire.Params, reachable func() bool) func(string) {
	var conn *net.UDPConn
	return func(line string) {
		for conn == nil {
			if reachable() {
				// Unconnected, it outlives a change of address and a receiver that is away.
				conn, _ = net.ListenUDP("udp", nil)
			}
			if conn == nil {
				time.Sleep(250 * time.Millisecond)
			}
		}
		_, _ = conn.WriteToUDPAddrPort([]byte(p.MAC.String()+" "+line), p.Syslog) // the consoles have it too
		time.Sleep(time.Millisecond)                                              // a backlog in one burst would overflow the receiver
	}
}

// printable keeps what a disk or the service supplied from steering a terminal.
func printable(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return ' '
		}
		return r
	}, line)
}

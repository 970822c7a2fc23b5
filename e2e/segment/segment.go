//go:build linux

// Package segment is two network namespaces, joined by a veth pair and to nothing else. It needs root.
package segment

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"
)

// Interface is the name of either end.
const Interface = "eth0"

// The first address of each side. Their network has room for 65,000 more.
var (
	ServerAddress = netip.MustParseAddr("10.78.0.1")
	ClientAddress = netip.MustParseAddr("10.78.0.2")
)

// Bits is the length of the network's prefix.
const Bits = 16

// Segment lasts until it is closed and its processes have ended.
type Segment struct{ Server, Client Side }

// Side is one of the namespaces.
type Side struct{ ns netns.NsHandle }

// New makes a segment.
func New() (*Segment, error) {
	s := &Segment{Side{netns.None()}, Side{netns.None()}}
	err := errors.Join(s.Server.create(), s.Client.create())
	if err == nil {
		err = s.Server.Do(func() error {
			return netlink.LinkAdd(&netlink.Veth{
				LinkAttrs: netlink.LinkAttrs{Name: Interface, TxQLen: -1}, PeerName: Interface, PeerNamespace: netlink.NsFd(s.Client.ns), PeerTxQLen: -1,
			})
		})
	}
	if err == nil {
		err = errors.Join(s.Server.Add(ServerAddress), s.Client.Add(ClientAddress))
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("make two network namespaces, which needs root: %w", err)
	}
	return s, nil
}

// Close lets go of the namespaces.
func (s *Segment) Close() { _, _ = s.Server.ns.Close(), s.Client.ns.Close() }

func (s *Side) create() error {
	return elsewhere(func() (err error) {
		if s.ns, err = netns.New(); err != nil {
			return err
		}
		return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}})
	})
}

// elsewhere runs f, which may move its thread to another namespace, and moves the thread back.
func elsewhere(f func() error) error {
	runtime.LockOSThread()
	home, err := netns.Get()
	if err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer home.Close()
	err = f()
	if stuck := netns.Set(home); stuck != nil {
		return errors.Join(err, stuck) // it stays locked, and ends with its goroutine
	}
	runtime.UnlockOSThread()
	return err
}

// Do runs f on this side. Its sockets and children stay there; goroutines that it starts don't go there.
func (s Side) Do(f func() error) error {
	return elsewhere(func() error {
		if err := netns.Set(s.ns); err != nil {
			return err
		}
		return f()
	})
}

// Add gives this side more addresses.
func (s Side) Add(addresses ...netip.Addr) error {
	return s.Do(func() error {
		link, err := netlink.LinkByName(Interface)
		if err != nil {
			return err
		}
		for _, a := range addresses {
			if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: &net.IPNet{IP: a.AsSlice(), Mask: net.CIDRMask(Bits, 32)}}); err != nil {
				return err
			}
		}
		return netlink.LinkSetUp(link)
	})
}

// Start starts a command on this side. It does not outlive this process.
func (s Side) Start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return s.Do(cmd.Start)
}

// Dialer makes TCP connections from one of this side's addresses.
func (s Side) Dialer(from netip.Addr) func(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: from.AsSlice()}}
	return func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		err = s.Do(func() error {
			conn, err = dialer.DialContext(ctx, network, address)
			return err
		})
		return conn, err
	}
}

// UDP opens a socket on a free port of one of this side's addresses.
func (s Side) UDP(at netip.Addr) (conn *net.UDPConn, err error) {
	err = s.Do(func() error {
		conn, err = net.ListenUDP("udp4", &net.UDPAddr{IP: at.AsSlice()})
		return err
	})
	return conn, err
}

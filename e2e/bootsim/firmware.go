//go:build linux

package bootsim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"github.com/insomniacslk/dhcp/dhcpv4"
	"github.com/insomniacslk/dhcp/iana"

	"slipway.dev/slipway/e2e/segment"
	"slipway.dev/slipway/internal/mac"
	"slipway.dev/slipway/internal/netboot/dhcp"
	"slipway.dev/slipway/internal/netboot/listen"
	"slipway.dev/slipway/internal/netboot/tftp"
)

// Firmware sends a packet this often, this far apart, and then gives up.
const (
	tries   = 4
	timeout = 4 * time.Second
)

// dhcpClient is one socket for all machines, as each reply is a broadcast.
type dhcpClient struct {
	conn    *net.UDPConn
	waiting sync.Map // a transaction's ID to its channel
}

func newDHCPClient(side segment.Side) (*dhcpClient, error) {
	c := &dhcpClient{}
	err := side.Do(func() error {
		iface, err := net.InterfaceByName(segment.Interface)
		if err == nil {
			c.conn, err = listen.DHCP("the machines", iface, dhcp.ClientPort)
		}
		return err
	})
	if err == nil {
		go c.receive()
	}
	return c, err
}

func (c *dhcpClient) receive() {
	for {
		buf := make([]byte, 1500)
		n, err := c.conn.Read(buf)
		if err != nil {
			return
		}
		if reply, err := dhcpv4.FromBytes(buf[:n]); err == nil {
			if waiter, ok := c.waiting.LoadAndDelete(reply.TransactionID); ok {
				waiter.(chan *dhcpv4.DHCPv4) <- reply
			}
		}
	}
}

// Discover is the first packet of UEFI firmware, or of iPXE.
func Discover(id mac.Addr, ipxe bool) (*dhcpv4.DHCPv4, error) {
	return dhcpv4.NewDiscovery(id[:], options(ipxe))
}

func options(ipxe bool) dhcpv4.Modifier {
	return func(p *dhcpv4.DHCPv4) {
		p.UpdateOption(dhcpv4.OptClassIdentifier("PXEClient:Arch:00007:UNDI:003000"))
		p.UpdateOption(dhcpv4.OptClientArch(iana.EFI_X86_64))
		if ipxe {
			const http, efi = 0x13, 0x24
			p.UpdateOption(dhcpv4.OptGeneric(dhcpv4.OptionEtherboot, []byte{http, 1, 1, efi, 1, 1}))
		}
	}
}

// lease gives a machine's address and boot file.
func (c *dhcpClient) lease(ctx context.Context, id mac.Addr, ipxe bool) (address netip.Addr, file string, err error) {
	p, err := Discover(id, ipxe)
	if err == nil {
		p, err = c.exchange(ctx, p)
	}
	if err == nil {
		p, err = dhcpv4.NewRequestFromOffer(p, options(ipxe))
	}
	if err == nil {
		p, err = c.exchange(ctx, p)
	}
	if err != nil {
		return address, "", err
	}
	if p.MessageType() != dhcpv4.MessageTypeAck || p.BootFileName == "" {
		return address, "", fmt.Errorf("got %s", p.Summary())
	}
	address, _ = netip.AddrFromSlice(p.YourIPAddr.To4())
	return address, p.BootFileName, nil
}

func (c *dhcpClient) exchange(ctx context.Context, p *dhcpv4.DHCPv4) (*dhcpv4.DHCPv4, error) {
	replies := make(chan *dhcpv4.DHCPv4, 1)
	c.waiting.Store(p.TransactionID, replies)
	for range tries {
		if _, err := c.conn.WriteToUDP(p.ToBytes(), &net.UDPAddr{IP: net.IPv4bcast, Port: dhcp.ServerPort}); err != nil {
			return nil, err
		}
		select {
		case reply := <-replies:
			return reply, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(timeout):
		}
	}
	return nil, errors.New("no answer")
}

// These are what OVMF asks for.
const blockSize, window = 1468, 4

// ReadRequest asks a TFTP server for a file.
func ReadRequest(name string) []byte {
	return fmt.Appendf(nil, "\x00\x01%s\x00octet\x00blksize\x00%d\x00windowsize\x00%d\x00", name, blockSize, window)
}

func readTFTP(ctx context.Context, side segment.Side, from netip.Addr, name string, to io.Writer) error {
	const data, ack, refusal, granted = 3, 4, 5, 6
	conn, err := side.UDP(from)
	if err != nil {
		return err
	}
	defer conn.Close()
	last, server := ReadRequest(name), netip.AddrPortFrom(segment.ServerAddress, tftp.Port)
	buf := make([]byte, 4+blockSize)
	var have uint16
	for send, silences := true, 0; silences < tries && ctx.Err() == nil; {
		if send {
			if _, err := conn.WriteToUDPAddrPort(last, server); err != nil {
				return err
			}
		}
		_ = conn.SetReadDeadline(time.Now().Add(timeout)) // it is open
		n, sender, err := conn.ReadFromUDPAddrPort(buf)
		if send = errors.Is(err, os.ErrDeadlineExceeded); send {
			silences++
			continue
		} else if err != nil {
			return err
		}
		switch kind, block := buf[1], binary.BigEndian.Uint16(buf[2:]); {
		case kind == refusal:
			return fmt.Errorf("refused: %q", buf[4:n])
		case kind == granted && have == 0:
			server, send = sender, true
		case kind == data && block == have+1:
			if _, err := to.Write(buf[4:n]); err != nil {
				return err
			}
			have, send, silences = block, block%window == 0, 0
		default:
			continue
		}
		if last = binary.BigEndian.AppendUint16([]byte{0, ack}, have); have > 0 && n < len(buf) {
			_, err := conn.WriteToUDPAddrPort(last, server)
			return err
		}
	}
	return errors.Join(errors.New("no answer"), ctx.Err())
}

//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"slipway.dev/slipway/e2e/bootsim"
	"slipway.dev/slipway/e2e/segment"
	"slipway.dev/slipway/internal/mac"
)

// TestBootServiceUnderAbuse boots machines while one address sends all that it can to every port.
func TestBootServiceUnderAbuse(t *testing.T) {
	const machines, memory = 20, 150e6
	check := lab{t: t}.check
	site, err := bootsim.NewSite(machines + 1)
	check(err)
	defer site.Close()
	service, err := site.Serve("../bin")
	check(err)
	defer service.Stop()
	storm, err := site.NewStorm(machines)
	check(err)
	defer storm.Close()

	ctx, stop := context.WithTimeout(t.Context(), patience)
	a := &abuser{t: t, ctx: ctx, side: site.Client}
	defer a.loops.Wait()
	defer stop()
	a.holdConnections()
	a.flood(bootsim.MAC(machines))
	time.Sleep(15 * time.Second) // for any leak to show
	before := a.packets.Load()
	took, err := storm.Run(ctx)
	check(err)
	if a.packets.Load() < before+1000 {
		t.Fatal("the flood had stopped")
	}
	stop()
	a.loops.Wait()

	_, peak, err := service.Usage()
	check(err)
	said, err := os.ReadFile(service.Log)
	check(err)
	t.Logf("%d machines booted in %s, beside %d packets and %d connections. The service took %.0f MB, and printed %d kB.",
		machines, took.Round(time.Second), a.packets.Load(), a.connections.Load(), float64(peak)/1e6, len(said)/1000)
	if peak > memory || strings.Count(string(said), "wants to netboot") > 1000 {
		t.Error("the service's memory or output is not bounded")
	}
}

// abuser is a stranger on the boot network.
type abuser struct {
	t                    *testing.T
	ctx                  context.Context
	side                 segment.Side
	loops                sync.WaitGroup
	packets, connections atomic.Int64
}

func garbage(start []byte) []byte {
	packet := append([]byte(nil), start[:rand.IntN(len(start)+1)]...)
	for range rand.IntN(600) {
		packet = append(packet, byte(rand.Uint32()))
	}
	return packet
}

// flood also poses as a machine of the file, behind relays that don't exist.
func (a *abuser) flood(stolen mac.Addr) {
	const most = 100_000_000
	posing, err := bootsim.Discover(stolen, false)
	lab{t: a.t}.check(err)
	discover, err := bootsim.Discover(mac.Addr{2, 1}, false)
	lab{t: a.t}.check(err)
	stranger, read := discover.ToBytes(), bootsim.ReadRequest(bootsim.MAC(0).Dashed()+"/initrd.img")
	line := []byte("<6>" + bootsim.MAC(0).String() + " " + strings.Repeat("x", 900))
	kinds := []struct {
		port uint16
		make func() []byte
	}{
		{67, func() []byte { return garbage(stranger) }},
		{67, func() []byte {
			const lastOfMAC = 33
			copy(stranger[lastOfMAC-2:lastOfMAC+1], garbage(nil))
			return stranger
		}},
		{67, func() []byte {
			posing.GatewayIPAddr = bootsim.Address(1000 + rand.IntN(50)).AsSlice()
			return posing.ToBytes()
		}},
		{69, func() []byte { return garbage(read) }},
		{69, func() []byte { return read }}, // and never an acknowledgement
		{514, func() []byte { return garbage(line) }},
		{514, func() []byte { return line }},
	}
	// Each port is another transfer to TFTP.
	var sockets []*net.UDPConn
	for range 500 {
		conn, err := a.side.UDP(segment.ClientAddress)
		lab{t: a.t}.check(err)
		context.AfterFunc(a.ctx, func() { _ = conn.Close() })
		sockets = append(sockets, conn)
	}
	a.loops.Go(func() {
		for n := 0; n < most && a.ctx.Err() == nil; n++ {
			kind := kinds[n%len(kinds)]
			if _, err := sockets[rand.IntN(len(sockets))].WriteToUDPAddrPort(kind.make(), netip.AddrPortFrom(segment.ServerAddress, kind.port)); err == nil {
				a.packets.Add(1)
			}
		}
	})
}

// holdConnections opens far more than one address may have, and lets none of them end.
func (a *abuser) holdConnections() {
	const each = 100
	const post = "POST /v1/poll HTTP/1.1\r\nHost: s\r\nAuthorization: Bearer 0123456789abcdef\r\nContent-Length: 1048576\r\n\r\n"
	kinds := []struct {
		port uint16
		tls  bool
		send string
	}{
		{7080, false, "GET /ipxe/" + bootsim.MAC(0).Dashed() + "/initrd.img HTTP/1.1\r\nHost: s\r\n\r\n"}, // and never read
		{7080, false, "GET / HTTP/1.1\r\nX: " + strings.Repeat("x", 15_000)},
		{7080, false, string(garbage(nil))},
		{7172, false, "GET /metadata HTTP/1.1\r\n"},
		{7443, false, "\x16\x03\x01\x3f\xff"}, // the start of a handshake
		{7443, true, post + `{"mac": "` + strings.Repeat("x", 1_000_000)},
		{7443, true, post + `{"hardware": {"disks": [` + strings.Repeat("{},", 10_000)},
	}
	dial := a.side.Dialer(segment.ClientAddress)
	for n := range each * len(kinds) {
		kind := kinds[n%len(kinds)]
		conn, err := dial(a.ctx, "tcp", netip.AddrPortFrom(segment.ServerAddress, kind.port).String())
		lab{t: a.t}.check(err)
		a.connections.Add(1)
		context.AfterFunc(a.ctx, func() { _ = conn.Close() })
		a.loops.Go(func() {
			to := io.Writer(conn)
			if kind.tls {
				to = tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
			}
			fmt.Fprint(to, kind.send)
		})
	}
}

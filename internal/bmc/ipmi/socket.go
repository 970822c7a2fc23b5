package ipmi

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
)

// A request is sent this often, and waits this long each time.
const (
	attempts  = 3
	replyWait = 2 * time.Second
)

const (
	maxPacket    = 4096
	statusOffset = 17 // in every answer of the login: after the headers and the message tag
)

// socket is the UDP socket of one session.
type socket struct {
	net.Conn
	sent types.PayloadType
}

// Dial lends the socket to go-ipmi, whose own cannot be read for a console or reach IPv6.
func (s *socket) Dial(_, _ string) (net.Conn, error) { return s, nil }

func (s *socket) Write(packet []byte) (int, error) {
	s.sent = payloadType(packet)
	return s.Conn.Write(packet)
}

// Read skips, during the login, all but the answer to the last step. A slow BMC answers a repeated
// request twice, and go-ipmi would take the second answer for that to the next step.
func (s *socket) Read(packet []byte) (int, error) {
	for {
		n, err := s.Conn.Read(packet)
		switch {
		case err != nil || s.sent < types.PayloadTypeRmcpOpenSessionRequest:
			return n, err
		case payloadType(packet[:n]) != s.sent+1:
		case n > statusOffset && packet[statusOffset] != 0: // Some refusals are too short for go-ipmi to read.
			return 0, types.NewRmcpStatusError(types.RmcpStatusCode(packet[statusOffset]))
		default:
			return n, nil
		}
	}
}

// payloadType reads the RMCP+ header (13.6). Older formats carry only IPMI messages.
func payloadType(packet []byte) types.PayloadType {
	if len(packet) < 6 || types.AuthType(packet[4]) != types.AuthTypeRMCPPlus {
		return types.PayloadTypeIPMI
	}
	return types.PayloadType(packet[5] & 0x3f)
}

// greeting is Get Channel Authentication Capabilities, in the IPMI 1.5 format with which every
// conversation starts (13.15).
var greeting = []byte{
	0x06, 0x00, 0xff, 0x07, // RMCP, class IPMI
	0x00, 0, 0, 0, 0, 0, 0, 0, 0, 9, // no session; the message's length
	0x20, 0x18, 0xc8, 0x81, 0x00, 0x38, // to the BMC: the command
	0x8e, 0x04, 0xb5, // this channel, with IPMI 2.0 data; administrator; checksum
}

// greet finds out whether anything is there, so that a later silence is known to be about the cipher suite.
func (s *socket) greet(ctx context.Context) (err error) {
	// Closing it is the one way to end a read that no later deadline undoes.
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	for range attempts {
		if _, err = s.Write(greeting); err == nil {
			err = s.SetReadDeadline(time.Now().Add(replyWait))
		}
		if err == nil {
			_, err = s.Read(make([]byte, maxPacket))
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	return err
}

package ipmi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/bougou/go-ipmi/pkg/command/transport"
	"github.com/bougou/go-ipmi/pkg/types"
)

const (
	tick        = 500 * time.Millisecond // unacknowledged keys are sent again
	pingAfter   = 3 * time.Second
	giveUpAfter = 30 * time.Second
	drainTicks  = 4 // how long keys may wait for the BMC after EOF
)

// The BMC's status bits (table 15-2).
const (
	deactivating = 1 << 4
	poweredDown  = 1 << 5
)

var errClosed = errors.New("the BMC closed the console; another user may have taken it")

// stream carries serial-over-LAN packets (15.9). go-ipmi's own polls with empty packets, which a BMC
// need not answer, and ends at the first lost character.
type stream struct {
	*session
	out     io.Writer
	maxKeys int

	keys    []byte // typed, and not yet accepted
	seq     uint8  // of the last packet sent
	sent    int    // how many keys that packet holds; 0 once it is acknowledged
	stalled int    // ticks since EOF in which the BMC took no key

	shownSeq uint8 // of the last packet received
	shown    int

	owner uint32 // the session that holds the port, as the BMC first named it
}

func newStream(s *session, packetSize uint16, out io.Writer) *stream {
	// The size includes a header of four bytes, and a count of characters must fit in one.
	return &stream{session: s, out: out, maxKeys: min(max(int(packetSize)-4, 1), 200)}
}

func (s *stream) run(ctx context.Context, in io.Reader) error {
	if err := cmp.Or(s.socket.SetReadDeadline(time.Time{}), s.ping(ctx)); err != nil {
		return err
	}
	stop := make(chan struct{})
	typed, packets := pump(in, stop), pump(s.socket.Conn, stop)
	defer func() { // The socket must be free for the logout.
		close(stop)
		_ = s.socket.SetReadDeadline(time.Now())
		for open := true; open; {
			_, open = <-packets
		}
	}()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()

	heard, spoke := time.Now(), time.Now()
	for typed != nil || len(s.keys) > 0 && s.stalled < drainTicks {
		var err error
		ready := typed
		if len(s.keys) >= maxPacket {
			ready = nil
		}
		select {
		case <-ctx.Done():
			return nil
		case c := <-ready:
			if errors.Is(c.err, io.EOF) {
				typed, c.err = nil, nil
			}
			if s.keys = append(s.keys, c.data...); s.sent == 0 {
				err = s.sendKeys(ctx)
			}
			err = cmp.Or(c.err, err)
		case c := <-packets:
			if heard, err = time.Now(), c.err; err == nil {
				err = s.receive(ctx, c.data)
			}
		case <-ticker.C:
			if typed == nil {
				s.stalled++
			}
			switch {
			case time.Since(heard) > giveUpAfter:
				err = os.ErrDeadlineExceeded
			case time.Since(spoke) > pingAfter:
				spoke, err = time.Now(), s.ping(ctx)
			default:
				err = s.sendKeys(ctx)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sendKeys sends the packet that awaits its acknowledgement again, or else a new one.
func (s *stream) sendKeys(ctx context.Context) error {
	if len(s.keys) == 0 {
		return nil
	}
	if s.sent == 0 {
		s.seq, s.sent = s.seq%15+1, min(len(s.keys), s.maxKeys)
	}
	return s.sendPacket(ctx, types.SOLPayloadPacket{SequenceNumber: s.seq, CharacterData: s.keys[:s.sent]})
}

func (s *stream) sendPacket(ctx context.Context, p types.SOLPayloadPacket) error {
	return s.send(ctx, &types.SOLPayloadRequest{SOLPayloadPacket: p})
}

// ping asks who holds the port. That keeps the session alive, and not every BMC says so when it
// gives the port to another user.
func (s *stream) ping(ctx context.Context) error {
	return s.send(ctx, &transport.GetPayloadInstanceInfoRequest{PayloadType: types.PayloadTypeSOL, PayloadInstance: 1})
}

func (s *stream) checkOwner(ctx context.Context, packet []byte) error {
	var info transport.GetPayloadInstanceInfoResponse
	if s.ParseRmcpResponse(ctx, packet, types.CommandGetPayloadInstanceInfo, &info) == nil {
		if s.owner = cmp.Or(s.owner, info.SessionID); info.SessionID != s.owner {
			return errClosed
		}
	}
	return nil
}

func (s *stream) receive(ctx context.Context, packet []byte) error {
	if payloadType(packet) == types.PayloadTypeIPMI {
		return s.checkOwner(ctx, packet)
	}
	var p types.SOLPayloadResponse
	usable := payloadType(packet) == types.PayloadTypeSOL && s.ParseRmcpResponse(ctx, packet, types.CommandSOLPayload, &p) == nil
	if !usable {
		return nil
	}
	if p.SequenceNumber != 0 {
		if err := s.show(ctx, p.SequenceNumber, p.CharacterData); err != nil {
			return err
		}
	}
	if p.ControlByte&deactivating != 0 {
		return errClosed
	}
	if s.sent == 0 || p.AckedSequenceNumber != s.seq {
		return nil
	}
	accepted := min(int(p.AcceptedCharacterCount), s.sent)
	s.keys, s.sent = s.keys[accepted:], 0
	switch {
	case accepted > 0:
		s.stalled = 0
		return s.sendKeys(ctx)
	case p.ControlByte&poweredDown != 0:
		s.keys = nil // Or else they would be typed at the firmware, when the machine next starts.
	}
	return nil // The next tick tries any that are left.
}

// show writes what is new in a packet, which may be an earlier one with more added, and acknowledges it.
func (s *stream) show(ctx context.Context, seq uint8, data []byte) error {
	if seq != s.shownSeq {
		s.shownSeq, s.shown = seq, 0
	}
	if len(data) > s.shown {
		if _, err := s.out.Write(data[s.shown:]); err != nil {
			return fmt.Errorf("write the console's output: %w", err)
		}
		s.shown = len(data)
	}
	return s.sendPacket(ctx, types.SOLPayloadPacket{AckedSequenceNumber: seq, AcceptedCharacterCount: uint8(min(len(data), 255))})
}

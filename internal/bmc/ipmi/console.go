package ipmi

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/bougou/go-ipmi/pkg/command/transport"
	"github.com/bougou/go-ipmi/pkg/types"
)

// The completion codes of Activate Payload (24.1).
const (
	payloadActive   = 0x80
	payloadDisabled = 0x81
	payloadLimit    = 0x82
)

// Console joins in and out to the machine's serial port, until ctx ends or in gives EOF. It does not
// take the port from another user. timeout bounds the login.
func Console(ctx context.Context, config Config, timeout time.Duration, in io.Reader, out io.Writer) error {
	setup, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	s, err := login(setup, config)
	if err != nil {
		return unlessEnded(ctx, err)
	}

	// Whatever becomes of ctx, the port must not be left active: it would stay closed to others.
	// The socket's own time-outs bound these commands.
	lasting := context.WithoutCancel(ctx)
	port, err := s.ActivatePayload(lasting, &transport.ActivatePayloadRequest{
		PayloadType: types.PayloadTypeSOL, PayloadInstance: 1, EnableEncryption: true, EnableAuthentication: true,
	})
	if err != nil {
		s.abandon(lasting)
		return config.explainActivation(err)
	}

	err = newStream(s, port.InboundPayloadSize, out).run(ctx, in)
	deactivate := &transport.DeactivatePayloadRequest{PayloadType: types.PayloadTypeSOL, PayloadInstance: 1}
	switch {
	case errors.Is(err, errClosed): // The port may be another user's by now.
	case err != nil:
		_ = s.send(lasting, deactivate)
	default:
		if _, err = s.DeactivatePayload(lasting, deactivate); err == nil {
			return config.explain(s.close(lasting))
		}
	}
	s.abandon(lasting)
	return config.explain(err)
}

func unlessEnded(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

func (c Config) explainActivation(err error) error {
	if refusal, ok := errors.AsType[*types.ResponseError](err); ok {
		switch refusal.CompletionCode() {
		case payloadActive, payloadLimit:
			return errors.New("the console is in use; close the other one, or wait a minute if it was cut off")
		case payloadDisabled:
			return errors.New("serial-over-LAN is disabled; enable it for this user in the BMC's settings")
		}
	}
	return c.explain(err)
}

package ipmi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/bougou/go-ipmi/pkg/types"

	"slipway.dev/slipway/internal/bmc/driver"
)

// nodeBusy is the completion code of a BMC that is short of resources for the moment (5.2).
const nodeBusy = 0xc0

// explain words a command's failure.
func (c Config) explain(err error) error {
	refusal, refused := errors.AsType[*types.ResponseError](err)
	switch {
	case refused && refusal.CompletionCode() == nodeBusy:
		return driver.ErrBusy
	case refused:
		return fmt.Errorf("the BMC refused: %w", refusal)
	case !silence(err):
		return err
	}
	var detail string
	if op, ok := errors.AsType[*net.OpError](err); ok && !op.Timeout() {
		detail = fmt.Sprintf(" (%v)", op.Err)
	}
	return fmt.Errorf("%w from UDP %s%s; check the address, and that IPMI over LAN is enabled", driver.ErrNoAnswer, c.Address, detail)
}

func silence(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	ended := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
	// go-ipmi does not export its error for a command that timed out.
	return network || ended || err != nil && strings.Contains(err.Error(), "no datagram matched")
}

func hasStatus(err error, codes ...types.RmcpStatusCode) bool {
	status, ok := errors.AsType[*types.RmcpStatusError](err)
	return ok && slices.Contains(codes, status.StatusCode())
}

// cause is the BMC's own part of a failed login.
func cause(err error) error {
	if status, ok := errors.AsType[*types.RmcpStatusError](err); ok {
		return status
	}
	if refusal, ok := errors.AsType[*types.ResponseError](err); ok {
		return refusal
	}
	if silence(err) {
		return driver.ErrNoAnswer
	}
	return err
}

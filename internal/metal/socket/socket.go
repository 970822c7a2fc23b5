// Package socket is how a running slipway serve is reached from its own host: one connection for
// each request, which is a line, as is each part of the answer.
package socket

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"
)

// MaxLine bounds a request, which may hold a workflow and user data.
const MaxLine = 16 << 20

// ErrNobody means that no service runs for the cluster.
var ErrNobody = errors.New("no slipway serve is running for this cluster")

// An abstract name leaves no file behind, and has no permissions, so both sides check their peer.
func address(cluster string) *net.UnixAddr {
	return &net.UnixAddr{Net: "unix", Name: "@slipway/boot/" + cluster}
}

// Listen opens a cluster's socket. Where the system has no abstract sockets, the error is
// [errors.ErrUnsupported].
func Listen(cluster string) (*net.UnixListener, error) {
	if !supported {
		return nil, errors.ErrUnsupported
	}
	l, err := net.ListenUnix("unix", address(cluster))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("another slipway serve is running here for the cluster %s", cluster)
	}
	return l, err
}

// Call sends a request, and passes on the lines of the answer until it ends.
func Call(ctx context.Context, cluster string, request []byte, line func(string)) error {
	if !supported {
		return ErrNobody
	}
	conn, err := net.DialUnix("unix", nil, address(cluster))
	if errors.Is(err, syscall.ECONNREFUSED) {
		return ErrNobody
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := CheckPeer(conn); err != nil {
		return fmt.Errorf("slipway serve: %w", err)
	}
	// A service that turns us away says why before it has read anything.
	_, unsent := fmt.Fprintf(conn, "%s\n", request)
	lines := bufio.NewScanner(conn)
	for lines.Buffer(nil, MaxLine); lines.Scan(); {
		line(lines.Text())
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(unsent, lines.Err())
}

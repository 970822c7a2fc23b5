package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// wire is the byte stream under an SSH connection. It keeps the reason why it
// ended, which x/crypto/ssh reduces to io.EOF for its channels.
type wire struct {
	net.Conn
	heard   atomic.Bool // bytes have arrived since this was last cleared
	cause   atomic.Pointer[error]
	release func() // may be nil
}

var errHungUp = errors.New("the other side closed the connection")

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if n > 0 {
		w.heard.Store(true)
	}
	if errors.Is(err, io.EOF) {
		w.fail(errHungUp)
	} else if err != nil {
		w.fail(err)
	}
	return n, err
}

func (w *wire) Close() error {
	if w.release != nil {
		w.release()
	}
	return w.Conn.Close()
}

// fail closes the wire. The first cause is the one that stays.
func (w *wire) fail(cause error) {
	w.cause.CompareAndSwap(nil, &cause)
	_ = w.Close()
}

// failure returns nil while the wire works.
func (w *wire) failure() error {
	if cause := w.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

// lostBy says why the wire broke, if that is all that err reports.
func (w *wire) lostBy(err error) error {
	cause := w.failure()
	if cause == nil || errors.Is(cause, net.ErrClosed) || errors.Is(cause, io.ErrClosedPipe) {
		cause = errHungUp // a failed write made x/crypto/ssh close the wire
	}
	for _, symptom := range []error{cause, io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, net.ErrClosed, syscall.EPIPE, syscall.ECONNRESET} {
		if errors.Is(err, symptom) {
			return cause
		}
	}
	return nil
}

// openWire connects to h's SSH port: through via, a ProxyCommand, or directly.
func openWire(ctx context.Context, h hop, via *Conn) (*wire, error) {
	if via != nil {
		tunnel, err := via.client.DialContext(ctx, "tcp", h.address())
		if err != nil {
			return nil, fmt.Errorf("from jump host %s: %w", via.hop.Host, err)
		}
		return bridge(tunnel, tunnel, func() error {
			if err := via.wire.failure(); err != nil {
				return fmt.Errorf("jump host %s: %w", via.hop.Host, err)
			}
			return errHungUp
		}, func() { _ = tunnel.Close() }), nil
	}
	if command := h.config.get("proxycommand"); command != "" && command != "none" {
		return startProxy(h.config.expand(command))
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", h.address())
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return nil, op.Err // the caller names the address
	} else if err != nil {
		return nil, err
	}
	return &wire{Conn: conn}, nil
}

func startProxy(command string) (*wire, error) {
	ctx, stop := context.WithCancel(context.Background())
	cmd := shellCommand(ctx, "exec "+command)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGHUP) }
	cmd.WaitDelay = time.Second
	var stderr tail
	cmd.Stderr = &stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("start ProxyCommand: %w", err)
	}
	return bridge(stdout, stdin, func() error {
		time.AfterFunc(time.Second, stop) // until then, it may say what went wrong
		_ = cmd.Wait()
		return withOutput("ProxyCommand ended", stderr.String())
	}, stop), nil
}

// bridge makes a wire of r and w. Closing it frees its readers and writers at
// once, which closing a tunnel does only when the jump host answers. ended says
// why r ran out, and release frees r and w after the wire is closed.
func bridge(r io.Reader, w io.Writer, ended func() error, release func()) *wire {
	near, far := net.Pipe()
	result := &wire{Conn: near, release: sync.OnceFunc(func() { go release() })}
	go func() {
		_, _ = io.Copy(far, r)
		result.fail(ended())
	}()
	go func() {
		_, _ = io.Copy(w, far)
		// If w broke, the reader is about to learn why. Don't block it meanwhile.
		_, _ = io.Copy(io.Discard, far)
	}()
	return result
}

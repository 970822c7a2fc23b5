package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"slipway.dev/slipway/internal/metal/socket"
	"slipway.dev/slipway/internal/plan"
)

// Serve passes the requests that arrive on a cluster's socket to s, until ctx ends.
func Serve(ctx context.Context, l *net.UnixListener, s Service) error {
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			if errors.Is(err, net.ErrClosed) {
				return nil
			}
			return err
		}
		go func() {
			defer conn.Close()
			out := &frameWriter{enc: json.NewEncoder(conn)}
			reply, err := answer(ctx, conn, s, out)
			last := frame{Reply: &reply}
			if err != nil {
				last = frame{Error: err.Error()}
			}
			if f, ok := errors.AsType[*plan.Failure](err); ok {
				last.Fix, last.Log = f.Fix, f.Log
			}
			out.send(last)
		}()
	}
}

func answer(ctx context.Context, conn *net.UnixConn, s Service, r Reporter) (Reply, error) {
	if err := socket.CheckPeer(conn); err != nil {
		return Reply{}, fmt.Errorf("slipway serve refuses this command: %w", err)
	}
	var request Request
	err := json.NewDecoder(io.LimitReader(conn, socket.MaxLine)).Decode(&request)
	if request.Version != Version {
		return Reply{}, fmt.Errorf("slipway serve speaks version %d, and this command %d; use the same release of Slipway for both", Version, request.Version)
	}
	if err != nil {
		return Reply{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		_, _ = io.Copy(io.Discard, conn)
		cancel(errors.New("the command that asked for it has ended"))
	}()
	return s.Do(ctx, request, r)
}

type frameWriter struct {
	mu  sync.Mutex
	enc *json.Encoder
}

// send ignores errors: the reader notices a caller that is gone.
func (w *frameWriter) send(f frame) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.enc.Encode(f)
}

func (w *frameWriter) Waiting(what string)        { w.send(frame{Waiting: &what}) }
func (w *frameWriter) Progress(done, total int64) { w.send(frame{Progress: &[2]int64{done, total}}) }
func (w *frameWriter) Log(line string)            { w.send(frame{Line: &line}) }

package op

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
)

// Server is slipway-node's end of the wire.
type Server struct {
	mux *http.ServeMux
	// running is read-locked by each operation, so that Serve can wait for them all.
	running sync.RWMutex
}

// NewServer returns a server that passes requests under KubePath to kube.
func NewServer(kube http.Handler) *Server {
	s := &Server{mux: http.NewServeMux()}
	s.mux.Handle(KubePath+"/", http.StripPrefix(KubePath, kube))
	return s
}

// Handle makes do the handler of the operation Q. Its context ends when the caller is gone.
func Handle[Q Query[R], R any](s *Server, do func(context.Context, Q) (R, error)) {
	var zero Q
	s.mux.HandleFunc("POST "+opPath+Name(zero), func(w http.ResponseWriter, req *http.Request) {
		if !s.running.TryRLock() {
			http.Error(w, "the connection has ended", http.StatusServiceUnavailable)
			return
		}
		defer s.running.RUnlock()

		var q Q
		head := json.NewDecoder(req.Body)
		if err := head.Decode(&q); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		if r, ok := any(&q).(receiver); ok {
			// Each read of a body is a round trip to the connection's goroutine.
			r.setPayload(io.MultiReader(head.Buffered(), bufio.NewReaderSize(req.Body, 1<<20)))
		}

		send := frameWriter(w)
		ctx := WithLog(req.Context(), func(line string) { send(frame{Log: &line}) })
		result, err := do(WithOutput(ctx, send), q)
		send(lastFrame(result, err))
	})
}

func lastFrame(result any, err error) frame {
	var f frame
	if err == nil {
		f.Result, err = json.Marshal(result)
	}
	if err != nil {
		f.Error = &Error{Message: err.Error()}
		if inner, ok := errors.AsType[*Error](err); ok {
			f.Error.Log = inner.Log
		}
	}
	return f
}

type sender func(frame)

func (send sender) Write(data []byte) (int, error) {
	if len(data) > 0 {
		send(frame{Data: data})
	}
	return len(data), nil
}

// frameWriter ignores errors: an operation goes on when its caller is gone.
func frameWriter(w http.ResponseWriter) sender {
	var mu sync.Mutex
	return func(f frame) {
		mu.Lock()
		defer mu.Unlock()
		_ = json.NewEncoder(w).Encode(f)
		_ = http.NewResponseController(w).Flush()
	}
}

// Serve answers on stream until it ends. Then it calls gone, and waits for running operations.
func (s *Server) Serve(stream io.ReadWriteCloser, gone func()) {
	conn := newStreamConn(stream)
	server := &http.Server{
		Handler:   s.mux,
		Protocols: wireProtocols(),
		HTTP2:     wireConfig(),
		ErrorLog:  log.Default(),
	}
	// The only error is the listener's own, at the end of the stream.
	_ = server.Serve(&oneConn{conn: conn})
	gone()
	s.running.Lock()
}

// oneConn is a listener with a single connection, which fails once that has ended.
type oneConn struct {
	conn  *streamConn
	taken bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if !l.taken {
		l.taken = true
		return l.conn, nil
	}
	<-l.conn.ended
	return nil, net.ErrClosed
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }

package op

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// cable is a stream that can fall silent, as one does when a workstation goes to sleep.
type cable struct {
	net.Conn
	silent *atomic.Bool
}

func (c cable) Write(p []byte) (int, error) {
	if c.silent.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

type link struct {
	*Client
	near, far    net.Conn
	silent       atomic.Bool
	gone, served chan struct{}
}

func connect(t *testing.T, s *Server) *link {
	t.Helper()
	l := &link{gone: make(chan struct{}), served: make(chan struct{})}
	l.near, l.far = net.Pipe()
	go func() {
		s.Serve(cable{l.far, &l.silent}, func() { close(l.gone) })
		close(l.served)
	}()
	var err error
	l.Client, err = NewClient(t.Context(), cable{l.near, &l.silent})
	must(t, err)
	t.Cleanup(func() {
		_ = l.Close()
		<-l.served
	})
	return l
}

func serving[Q Query[R], R any](do func(context.Context, Q) (R, error)) *Server {
	s := NewServer(http.NotFoundHandler())
	Handle(s, do)
	return s
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestResultsLogsAndErrors(t *testing.T) {
	var ran, logged []string
	s := serving(func(ctx context.Context, r Run) (string, error) {
		ran = append(ran, r.Argv[0])
		Log(ctx, "$ "+r.Argv[0])
		Log(ctx, "")
		if r.Argv[0] == "false" {
			return "", fmt.Errorf("prepare: %w", &Error{Message: "status 1", Log: []string{"last words"}})
		}
		return "two\nlines", nil
	})
	Handle(s, func(context.Context, Lock) (*Holder, error) { return nil, nil })
	l := connect(t, s)
	ctx := WithLog(t.Context(), func(line string) { logged = append(logged, line) })

	if out, err := Ask(ctx, l, Run{Argv: []string{"true"}}); out != "two\nlines" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
	if holder, err := Ask(ctx, l, Lock{}); holder != nil || err != nil {
		t.Errorf("a nil result came as %v, %v", holder, err)
	}
	failure, _ := errors.AsType[*Error](Tell(ctx, l, Run{Argv: []string{"false"}}, Run{Argv: []string{"never"}}))
	if diff := cmp.Diff(&Error{Message: "prepare: status 1", Log: []string{"last words"}}, failure); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([][]string{{"true", "false"}, {"$ true", "", "$ false", ""}}, [][]string{ran, logged}); diff != "" {
		t.Error(diff)
	}
	if err := Tell(ctx, l, Reset{}); err == nil || !strings.Contains(err.Error(), "same build") {
		t.Errorf("an unknown operation gave %v", err)
	}
}

func TestInstallStreamsItsBody(t *testing.T) {
	l := connect(t, serving(func(_ context.Context, r Install) (Nothing, error) {
		if r.Part == "refused" {
			return Nothing{}, errors.New("no room")
		}
		body, err := io.ReadAll(r.Body)
		if err == nil && Digest(body) != r.SHA256 {
			err = errors.New("the body changed on the way")
		}
		return Nothing{}, err
	}))
	large := bytes.Repeat([]byte("larger than any window\x00"), 300_000)
	if err := Tell(t.Context(), l, Install{Part: "refused", Body: bytes.NewReader(large)}); err == nil || err.Error() != "no room" {
		t.Errorf("a failure before the end of the body gave %v", err)
	}
	for _, body := range [][]byte{nil, []byte("\n {\"looks\": \"like JSON\"}"), large} {
		if err := Tell(t.Context(), l, Install{SHA256: Digest(body), Body: bytes.NewReader(body)}); err != nil {
			t.Errorf("%d bytes: %v", len(body), err)
		}
	}
}

func TestOperationsRunTogether(t *testing.T) {
	const n = 20
	var arrived, callers sync.WaitGroup
	arrived.Add(n)
	l := connect(t, serving(func(ctx context.Context, r Run) (string, error) {
		arrived.Done()
		arrived.Wait()
		Log(ctx, r.Argv[0])
		return r.Argv[0], nil
	}))
	for i := range n {
		callers.Go(func() {
			var logged string
			want := strconv.Itoa(i)
			got, err := Ask(WithLog(t.Context(), func(line string) { logged += line }), l, Run{Argv: []string{want}})
			if got != want || logged != want || err != nil {
				t.Errorf("caller %s got %q, log %q, %v", want, got, logged, err)
			}
		})
	}
	callers.Wait()
}

func TestAnOperationOutlivesItsConnection(t *testing.T) {
	for name, cut := range map[string]func(*link){
		"the caller's end closes":  func(l *link) { _ = l.near.Close() },
		"the machine's end closes": func(l *link) { _ = l.far.Close() },
		"the network falls silent": func(l *link) { l.silent.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				proceed, finished := make(chan struct{}), false
				l := connect(t, serving(func(ctx context.Context, _ Run) (string, error) {
					Log(ctx, "begun")
					<-ctx.Done()
					<-proceed
					Log(ctx, "nobody hears this")
					finished = true
					return "", nil
				}))
				if err := Tell(WithLog(t.Context(), func(string) { cut(l) }), l, Run{}); !errors.Is(err, ErrLost) {
					t.Errorf("the running operation gave %v", err)
				}
				if err := Tell(t.Context(), l, Run{}); !errors.Is(err, ErrLost) {
					t.Errorf("the next operation gave %v", err)
				}
				<-l.Ended()
				<-l.gone
				// Serve waits on a mutex, which synctest.Wait would wait for in turn.
				for range 1000 {
					runtime.Gosched()
				}
				if closed(l.served) {
					t.Error("Serve did not wait for the operation")
				}
				close(proceed)
				if <-l.served; !finished {
					t.Error("the operation did not finish")
				}
			})
		})
	}
}

func TestCancellingEndsOnlyOneOperation(t *testing.T) {
	l := connect(t, serving(func(ctx context.Context, r Run) (string, error) {
		if r.Abandon {
			Log(ctx, "begun")
			<-ctx.Done()
		}
		return "", ctx.Err()
	}))
	cause := errors.New("interrupted")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	if err := Tell(WithLog(ctx, func(string) { cancel(cause) }), l, Run{Abandon: true}); !errors.Is(err, cause) {
		t.Errorf("got %v, want the cause", err)
	}
	must(t, Tell(t.Context(), l, Run{}))
}

func TestKubePathIsPassedOn(t *testing.T) {
	l := connect(t, NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Asked", r.URL.RequestURI()) })))
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://node"+KubePath+"/api/v1/nodes?limit=1", nil)
	must(t, err)
	resp, err := l.RoundTrip(req)
	must(t, err)
	defer resp.Body.Close()
	if got := resp.Header.Get("Asked"); got != "/api/v1/nodes?limit=1" {
		t.Errorf("the API was asked for %q", got)
	}
}

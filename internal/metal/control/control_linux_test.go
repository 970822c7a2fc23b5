package control

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/metal/socket"
	"slipway.dev/slipway/internal/plan"
)

type serviceFunc func(context.Context, Request, Reporter) (Reply, error)

func (f serviceFunc) Do(ctx context.Context, q Request, r Reporter) (Reply, error) {
	return f(ctx, q, r)
}

type heard struct{ strings.Builder }

func (h *heard) Waiting(what string)        { fmt.Fprintf(h, "waiting %s;", what) }
func (h *heard) Progress(done, total int64) { fmt.Fprintf(h, "%d/%d;", done, total) }
func (h *heard) Log(line string)            { fmt.Fprintf(h, "%s;", line) }

func serve(t *testing.T, s serviceFunc) Client {
	cluster := rand.Text()
	call := Client(func(ctx context.Context, request []byte, line func(string)) error {
		return socket.Call(ctx, cluster, request, line)
	})
	if _, err := call.Do(t.Context(), Request{}, new(heard)); !errors.Is(err, socket.ErrNobody) {
		t.Fatalf("before there is a service: %v", err)
	}
	l, err := socket.Listen(cluster)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := socket.Listen(cluster); err == nil || !strings.Contains(err.Error(), "another slipway serve") {
		t.Fatalf("a second service: %v", err)
	}
	go func() { _ = Serve(t.Context(), l, s) }()
	return call
}

func TestNewsRepliesAndFailuresCross(t *testing.T) {
	call := serve(t, func(_ context.Context, q Request, r Reporter) (Reply, error) {
		if q.Do == Install {
			return Reply{}, &plan.Failure{Err: errors.New("broke"), Fix: "mend", Log: []string{"last"}}
		}
		r.Waiting("")
		r.Progress(1, 2)
		r.Log("two\nlines")
		return Reply{Checksum: q.Machine}, nil
	})
	var h heard
	if reply, err := call.Do(t.Context(), Request{Do: Fetch, Machine: "w1"}, &h); err != nil || reply.Checksum != "w1" || h.String() != "waiting ;1/2;two\nlines;" {
		t.Errorf("got %+v, %v, %q", reply, err, h.String())
	}
	_, err := call.Do(t.Context(), Request{Do: Install}, &h)
	if f, ok := errors.AsType[*plan.Failure](err); !ok || fmt.Sprint(f.Err, f.Log, f.Fix) != "broke [last]mend" {
		t.Errorf("got %#v", err)
	}
	var answer string
	if err := call(t.Context(), []byte(`{"version": 2, "do": 7}`), func(line string) { answer = line }); err != nil || !strings.Contains(answer, "same release") {
		t.Errorf("another version: %v, %s", err, answer)
	}
}

func TestARequestEndsWithItsCaller(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	ended := make(chan error)
	call := serve(t, func(ctx context.Context, _ Request, _ Reporter) (Reply, error) {
		hangUp()
		<-ctx.Done()
		ended <- context.Cause(ctx)
		return Reply{}, nil
	})
	if _, err := call.Do(ctx, Request{Do: Boot}, new(heard)); !errors.Is(err, context.Canceled) {
		t.Errorf("the caller got %v", err)
	}
	if err := <-ended; !strings.Contains(err.Error(), "has ended") {
		t.Errorf("the service got %v", err)
	}
}

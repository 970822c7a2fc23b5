// Package op is the language between slipway and slipway-node: typed operations, their results,
// and what slipway-node keeps on a machine.
package op

import (
	"context"
	"reflect"
)

// Request is one operation. Its type's name is its name on the wire, which is safe because slipway
// only ever talks to the slipway-node of its own build.
type Request interface{ request() }

// Query is an operation that gives an R.
type Query[R any] interface {
	Request
	gives(R)
}

type returns[R any] struct{}

func (returns[R]) request() {}
func (returns[R]) gives(R)  {}

// Nothing is the result of an operation that only succeeds or fails.
type Nothing struct{}

// Name is an operation's name on the wire.
func Name(r Request) string { return reflect.TypeOf(r).Name() }

// Doer carries out operations on one machine.
type Doer interface {
	Do(ctx context.Context, r Request, result any) error
}

// Ask carries out q and returns its result.
func Ask[R any](ctx context.Context, d Doer, q Query[R]) (R, error) {
	var result R
	err := d.Do(ctx, q, &result)
	return result, err
}

// Tell carries out the requests in order, up to the first that fails.
func Tell(ctx context.Context, d Doer, requests ...Request) error {
	for _, r := range requests {
		if err := d.Do(ctx, r, nil); err != nil {
			return err
		}
	}
	return nil
}

// Error is an operation's failure on the machine, as against a failure to reach the machine.
type Error struct {
	Message string `json:"message"`
	// Log is the end of the failed command's output.
	Log []string `json:"log,omitempty"`
}

func (e *Error) Error() string { return e.Message }

type logKey struct{}

// WithLog makes operations under the returned context send their output to log.
func WithLog(ctx context.Context, log func(line string)) context.Context {
	return context.WithValue(ctx, logKey{}, log)
}

// Log sends a line to the context's log, if it has one.
func Log(ctx context.Context, line string) {
	if log, ok := ctx.Value(logKey{}).(func(string)); ok {
		log(line)
	}
}

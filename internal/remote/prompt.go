package remote

import (
	"context"
	"fmt"
	"sync"
)

// terminal lets one question through at a time.
type terminal struct {
	mu sync.Mutex
	// err is set once a prompt fails. Someone who breaks off one question
	// doesn't want it again for each of the other machines.
	err error
}

// hold runs ask when the terminal is free, unless ctx has ended by then.
func (t *terminal) hold(ctx context.Context, ask func() error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if t.err == nil {
		if err := ask(); err != nil {
			t.err = fmt.Errorf("the prompt got no answer: %w", err)
		}
	}
	return t.err
}

// askSecret needs d.Prompter to be set.
func (d *Dialer) askSecret(ctx context.Context, question string) (answer string, err error) {
	err = d.terminal.hold(ctx, func() (err error) {
		answer, err = d.Prompter.Secret(question)
		return err
	})
	return answer, err
}

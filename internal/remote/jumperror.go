package remote

import "fmt"

// JumpError is trouble with a jump host itself, which says nothing of the machine behind it.
type JumpError struct {
	Host string
	Err  error
}

func (e *JumpError) Error() string { return fmt.Sprintf("jump host %s: %v", e.Host, e.Err) }

func (e *JumpError) Unwrap() error { return e.Err }

package remote

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// exitPatience is the wait for an exit status once the output has ended.
const exitPatience = 2 * time.Second

// stream is the standard input and output of a remote command.
type stream struct {
	conn    *Conn
	session *ssh.Session
	stdin   io.WriteCloser
	// stdout is fed through pipe so that Close can end a Read. sshd itself
	// keeps the channel open for as long as the program runs.
	stdout *bufio.Reader
	pipe   *io.PipeReader

	stderr  tail
	exited  chan struct{} // closed once exitErr is set
	exitErr error

	mu     sync.Mutex
	hidden []string // kept out of errors: sudo's prompt, then the answers to it
}

// start runs command. Each prompt with marker on standard error signals prompts.
func (c *Conn) start(command, marker string, prompts chan struct{}) (*stream, error) {
	session, err := c.client.NewSession()
	if err != nil {
		return nil, err
	}
	s := &stream{conn: c, session: session, exited: make(chan struct{}), hidden: []string{marker}}
	session.Stderr = &promptWatcher{out: &s.stderr, marker: []byte(marker), prompts: prompts}
	stdin, inErr := session.StdinPipe()
	stdout, outErr := session.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil && session.Start(command) != nil {
		// The error would only repeat the whole script.
		err = errors.New("the server refuses to run commands")
	}
	if err != nil {
		_ = session.Close()
		return nil, err
	}
	pr, pw := io.Pipe()
	s.stdin, s.pipe, s.stdout = stdin, pr, bufio.NewReader(pr)
	go func() {
		s.exitErr = session.Wait()
		close(s.exited)
	}()
	go func() {
		_, _ = io.Copy(pw, stdout)
		_ = pw.Close()
		_, _ = io.Copy(io.Discard, stdout) // after Close, don't hold the program up
	}()
	return s, nil
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.stdout.Read(p)
	switch {
	case errors.Is(err, io.EOF):
		err = s.ending(io.EOF)
	case err != nil:
		err = net.ErrClosed
	}
	return n, err
}

func (s *stream) Write(p []byte) (int, error) {
	n, err := s.stdin.Write(p)
	if err != nil {
		err = s.ending(io.ErrClosedPipe)
	}
	return n, err
}

// Close ends the program's input and the session. The program exits when it is ready.
func (s *stream) Close() error {
	_ = s.pipe.Close()
	// These fail only if the session has ended already.
	_ = s.stdin.Close()
	_ = s.session.Close()
	return nil
}

// ending says why the stream broke, or returns clean if nothing went wrong.
func (s *stream) ending(clean error) error {
	if !s.awaitExit() || s.exitErr == nil {
		return clean
	}
	if exit, ok := errors.AsType[*ssh.ExitError](s.exitErr); ok {
		how := fmt.Sprintf("exited with status %d", exit.ExitStatus())
		if exit.Signal() != "" {
			how = "was killed by SIG" + exit.Signal()
		}
		return withOutput("the program "+how, s.errorOutput())
	}
	if err := s.lost(); err != nil {
		return err
	}
	return withOutput("the program ended without an exit status", s.errorOutput())
}

func (s *stream) awaitExit() bool {
	select {
	case <-s.exited:
		return true
	case <-time.After(exitPatience):
		return false
	}
}

// lost returns nil while the connection works.
func (s *stream) lost() error {
	if err := s.conn.wire.failure(); err != nil {
		return fmt.Errorf("lost the connection to %s: %w", s.conn.hop.address(), err)
	}
	return nil
}

func (s *stream) hide(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hidden = append(s.hidden, secret)
}

// forgetSudo drops what sudo printed and was told. The program never sees a
// password, and hiding one such as "ubuntu" would garble its messages.
func (s *stream) forgetSudo() {
	s.stderr.reset()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hidden = s.hidden[:1]
}

func (s *stream) errorOutput() string { return s.censor(s.stderr.String()) }

func (s *stream) censor(text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range s.hidden {
		text = strings.ReplaceAll(text, secret, "")
	}
	return text
}

package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// launchPatience, in Dialer time-outs, bounds each silence while launching. It
// is long because sudo may wait for DNS or a directory server.
const launchPatience = 4

// Program is a static Linux program to run on a machine.
type Program struct {
	// Installed is a path on the machine. It is run if its SHA-256 equals the
	// local file's, which saves the upload.
	Installed string
	Args      []string
	// File returns the local copy for arch, which is "amd64" or "arm64".
	File func(arch string) (path, sha256hex string, err error)
	// Progress follows the upload, if there is one. It may be nil.
	Progress func(sent, total int64)
}

// Launch starts p as root and returns its standard input and output, which
// outlive ctx. If p fails, the stream's errors carry the end of its standard
// error; if it exits with status 0, Read returns io.EOF.
//
// p starts with SIGHUP ignored, and must exit when its input ends. An uploaded
// p has no name on disk: it finds itself at /proc/self/exe.
func (c *Conn) Launch(ctx context.Context, p Program) (io.ReadWriteCloser, error) {
	s, err := c.launch(ctx, p, uploadDirs)
	if err != nil {
		return nil, fmt.Errorf("run as root through %s: %w", c.hop, err)
	}
	return s, nil
}

// launch is our side of the talk with the scripts.
type launch struct {
	program   Program
	stream    *stream
	deadline  *deadline
	passwords *passwords
	noise     tail // what else came on standard output

	path, digest string // of the local file
	isRoot       bool
}

func (c *Conn) launch(ctx context.Context, p Program, dirs string) (*stream, error) {
	if p.File == nil {
		return nil, errors.New("no program is given")
	}
	mark := "slipway-" + rand.Text()
	command, err := launchCommand(mark, dirs, p)
	if err != nil {
		return nil, err
	}
	dl := newDeadline(ctx, launchPatience*c.dialer.timeout())
	defer dl.release()
	prompts := make(chan struct{}, 1)
	s, err := interruptible(dl, func() (*stream, error) {
		s, err := c.start(command, mark+"-password", prompts)
		if err != nil {
			return nil, fmt.Errorf("open a session: %w", cmp.Or(c.wire.failure(), err))
		}
		if dl.Err() != nil {
			_ = s.Close() // nobody waits for it any more
		}
		return s, nil
	})
	if err != nil {
		return nil, err
	}
	l := &launch{program: p, stream: s, deadline: dl, passwords: c.sudoPasswords()}
	defer l.passwords.finish(false)
	if err := l.converse(mark, prompts); err != nil {
		go func() { _ = s.Close() }() // on a dead link, this blocks until the keep-alives notice
		return nil, err
	}
	return s, nil
}

func (l *launch) converse(mark string, prompts <-chan struct{}) error {
	messages := make(chan string)
	go l.listen(mark, messages)
	for {
		var err error
		select {
		case <-l.deadline.Done():
			if cause := context.Cause(l.deadline); !errors.As(cause, new(timeoutError)) {
				return cause
			}
			return withOutput(context.Cause(l.deadline).Error()+"; a login script or sudo may be waiting for input", l.output())
		case <-prompts:
			if !l.isRoot {
				err = l.answerSudo()
			}
		case message, ok := <-messages:
			if !ok {
				return l.endedEarly()
			}
			switch kind, rest, _ := strings.Cut(message, " "); kind {
			case "system":
				err = l.chooseFile(strings.Fields(rest))
			case "root":
				l.isRoot = true
				l.passwords.finish(true)
				l.stream.forgetSudo()
				err = l.provide(rest)
			case "failed":
				err = withOutput(printable(rest), l.stream.errorOutput())
			case "ready":
				return nil
			}
		}
		if err != nil {
			return err
		}
		l.deadline.renew()
	}
}

// listen passes the scripts' lines on, up to the last. What follows that is
// the program's, and stays in the stream's buffer.
func (l *launch) listen(mark string, messages chan<- string) {
	defer close(messages)
	for {
		line, err := l.stream.stdout.ReadString('\n')
		noise, message, found := strings.Cut(line, mark+" ")
		_, _ = io.WriteString(&l.noise, noise)
		if err != nil {
			return
		}
		if !found {
			continue
		}
		message = strings.TrimSpace(message)
		select {
		case messages <- message:
		case <-l.deadline.Done():
			return
		}
		if message == "ready" {
			return
		}
	}
}

// chooseFile takes the system's name, its machine type and, if known, its word size.
func (l *launch) chooseFile(system []string) (err error) {
	const supported = "Slipway needs 64-bit Linux on amd64 or arm64"
	if len(system) < 2 {
		return errors.New("uname does not work on the machine; " + supported)
	}
	arch := map[string]string{"x86_64": "amd64", "aarch64": "arm64", "arm64": "arm64"}[system[1]]
	const reinstall = ". Install a 64-bit system on it; a Raspberry Pi can run one from model 3 on"
	if system[0] == "Linux" && arch == "" && (strings.HasPrefix(system[1], "arm") || strings.HasSuffix(system[1], "86")) {
		return fmt.Errorf("the machine runs Linux on %s, which is 32-bit; %s", printable(system[1]), supported+reinstall)
	}
	if system[0] != "Linux" || arch == "" {
		return fmt.Errorf("the machine runs %s on %s; %s", printable(system[0]), printable(system[1]), supported)
	}
	if len(system) > 2 && system[2] == "32" {
		return errors.New("the machine runs a 32-bit system on a 64-bit kernel; " + supported + reinstall)
	}
	defer l.deadline.pause()()
	l.path, l.digest, err = l.program.File(arch)
	l.digest = strings.ToLower(l.digest)
	return err
}

// provide uploads the program unless the installed one has the same digest. A
// failed write is not reported: the script has gone, and its output says why.
func (l *launch) provide(installed string) error {
	if installed != "" && installed == l.digest {
		_, _ = fmt.Fprintln(l.stream.stdin, "installed")
		return nil
	}
	f, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	total := info.Size()
	_, _ = fmt.Fprintln(l.stream.stdin, "upload", total, l.digest)
	chunk := make([]byte, 256<<10)
	for sent := int64(0); sent < total; {
		n, err := io.ReadFull(f, chunk[:min(total-sent, int64(len(chunk)))])
		if err != nil {
			return fmt.Errorf("read %s: %w", l.path, err)
		}
		if _, err := interruptible(l.deadline, func() (int, error) { return l.stream.stdin.Write(chunk[:n]) }); err != nil {
			if l.deadline.Err() != nil {
				return fmt.Errorf("upload the program: %w", err)
			}
			return nil
		}
		sent += int64(n)
		l.deadline.renew()
		if l.program.Progress != nil {
			l.program.Progress(sent, total)
		}
	}
	return nil
}

func (l *launch) endedEarly() error {
	l.stream.awaitExit() // for the rest of standard error
	if err := cmp.Or(context.Cause(l.deadline), l.stream.lost()); err != nil {
		return err
	}
	switch {
	case l.isRoot:
		return withOutput("the shell ended before the program started", l.output())
	case l.path == "":
		return withOutput("the login did not run /bin/sh; Slipway needs a Linux account with a shell", l.output())
	}
	// When sudo refuses a command, it quotes all of it.
	output, _, _ := strings.Cut(l.stream.errorOutput(), " -c m=")
	return withOutput(explainSudo(l.stream.stderr.String()), output)
}

func (l *launch) output() string {
	return l.stream.censor(l.noise.String()) + "\n" + l.stream.errorOutput()
}

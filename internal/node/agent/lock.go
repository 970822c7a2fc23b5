//go:build linux

package agent

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"slipway.dev/slipway/internal/op"
)

// lock is an open file description lock, which the kernel frees however its holder ends. The file
// says who holds it.
type lock struct {
	path string

	mu     sync.Mutex
	file   *os.File
	holder op.Holder
}

// lockGrace gives the agent of a run that has just ended time to notice.
const lockGrace = time.Second

func (l *lock) take(ctx context.Context, r op.Lock) (*op.Holder, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for end := time.Now().Add(lockGrace); l.file == nil; {
		if err := l.try(); err != nil {
			return nil, err
		}
		if l.file != nil {
			break
		}
		if time.Now().After(end) {
			if other := readHolder(l.path); other != nil {
				return other, nil
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	l.holder = r.Holder
	return nil, l.describe()
}

func (l *lock) try() error {
	f, err := os.OpenFile(l.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
	if errors.Is(err, unix.EAGAIN) {
		return f.Close()
	}
	if err != nil {
		return errors.Join(err, f.Close())
	}
	// The last holder unlinks the file, perhaps after we opened it.
	opened, err1 := f.Stat()
	current, err2 := os.Stat(l.path)
	if err1 != nil || err2 != nil || !os.SameFile(opened, current) {
		return f.Close()
	}
	l.file = f
	return nil
}

func (l *lock) describe() error {
	data, err := json.Marshal(l.holder)
	if err != nil {
		return err
	}
	_, err = l.file.WriteAt(data, 0)
	return errors.Join(err, l.file.Truncate(int64(len(data))))
}

func (l *lock) held() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file != nil
}

// other returns the holder, unless that is nobody or this agent.
func (l *lock) other() *op.Holder {
	if l.held() {
		return nil
	}
	return readHolder(l.path)
}

func readHolder(path string) *op.Holder {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	probe := unix.Flock_t{Type: unix.F_RDLCK}
	if err := unix.FcntlFlock(f.Fd(), unix.F_OFD_GETLK, &probe); err != nil || probe.Type == unix.F_UNLCK {
		return nil
	}
	// A holder that has not written its name yet is still a holder.
	var h op.Holder
	_ = json.NewDecoder(io.LimitReader(f, 4096)).Decode(&h)
	return &h
}

// finishing tells the next run that it need only wait.
func (l *lock) finishing() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		l.holder.Finishing = true
		_ = l.describe()
	}
}

func (l *lock) release() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return nil
	}
	err := errors.Join(os.Remove(l.path), l.file.Close())
	l.file = nil
	return err
}

package network

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/vishvananda/netns"
)

// Within calls f in the network namespace of a process. Goroutines that f starts are outside it.
func Within(pid int, f func() error) error {
	result := make(chan error)
	go func() {
		// Never unlocked, so the thread ends with the goroutine instead of serving others.
		runtime.LockOSThread()
		err := enter(pid)
		if err == nil {
			err = f()
		}
		result <- err
	}()
	return <-result
}

func enter(pid int) error {
	ns, err := netns.GetFromPid(pid)
	if err == nil {
		err = errors.Join(netns.Set(ns), ns.Close())
	}
	if err != nil {
		return fmt.Errorf("enter the network of process %d: %w", pid, err)
	}
	return nil
}

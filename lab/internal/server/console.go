package server

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// console is a server's serial port. It outlasts boots, as a serial-over-LAN session does.
type console struct {
	log io.Writer

	mu       sync.Mutex
	viewer   net.Conn
	keyboard io.Writer // leads into what is running
}

func openConsole(log string) (*console, error) {
	f, err := appendTo(log)
	return &console{log: f}, err
}

// Write takes the server's output. A viewer that does not keep up misses some, as on a real line.
func (c *console) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.viewer != nil {
		_ = c.viewer.SetWriteDeadline(time.Now().Add(10 * time.Millisecond))
		_, _ = c.viewer.Write(data)
	}
	return c.log.Write(data)
}

// attach sends what viewers type to keyboard, until detach is called.
func (c *console) attach(keyboard io.Writer) (detach func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keyboard = keyboard
	return func() { c.attach(nil) }
}

// serve gives the console to whoever connected last. It returns when listener fails.
func (c *console) serve(listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		c.mu.Lock()
		c.viewer = conn
		c.mu.Unlock()
		go c.forwardKeys(conn)
	}
}

func (c *console) forwardKeys(conn net.Conn) {
	defer conn.Close()
	for keys := make([]byte, 256); ; {
		n, err := conn.Read(keys)
		if err != nil {
			return
		}
		c.mu.Lock()
		keyboard := c.keyboard
		c.mu.Unlock()
		if keyboard != nil {
			_, _ = keyboard.Write(keys[:n]) // the server may just have stopped
		}
	}
}

// terminal returns a pseudo-terminal that is wired to the console, as systemd prints to nothing else.
func (c *console) terminal() (terminal *os.File, release func(), err error) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, fmt.Errorf("open /dev/ptmx: %w", err)
	}
	master := os.NewFile(uintptr(fd), "ptmx")
	n, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	// Without a size, systemd asks the terminal for one and waits.
	err = errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0), unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 120}))
	if err == nil {
		terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|unix.O_NOCTTY, 0)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("make a terminal: %w", err), master.Close())
	}
	detach, drained := c.attach(master), make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(c, master) // ends with EIO when the terminal's last user has closed it
	}()
	return terminal, func() {
		detach()
		_ = terminal.Close()
		_ = master.SetReadDeadline(time.Now().Add(time.Second))
		<-drained
		_ = master.Close()
	}, nil
}

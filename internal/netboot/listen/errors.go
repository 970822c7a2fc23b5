package listen

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"strings"
	"syscall"
)

// BusyError says that another socket has the port.
type BusyError struct {
	What string
	Port uint16
	// PID and Command name the holder. They are zero if it can't be seen.
	PID     int
	Command string

	protocol string
	// others have the port too. They may be on other interfaces, which the system's lists don't show.
	others []process
}

type process struct {
	pid     int
	command string
}

func (p process) String() string { return fmt.Sprintf("%s (pid %d)", p.command, p.pid) }

func (e *BusyError) Error() string {
	port := strings.TrimSpace(fmt.Sprintf("%s port %d", strings.ToUpper(e.protocol), e.Port))
	if e.PID == 0 {
		return fmt.Sprintf("%s: %s is held by a process that can't be seen from here, such as another user's; "+
			"find it with `%s`, and stop it", e.What, port, findCommand(e.protocol, e.Port))
	}
	names := []string{process{e.PID, e.Command}.String()}
	for _, p := range e.others {
		names = append(names, p.String())
	}
	return fmt.Sprintf("%s: %s is held by %s; stop it, or keep it off this interface", e.What, port, strings.Join(names, " or "))
}

// Unwrap gives the system's error.
func (e *BusyError) Unwrap() error { return syscall.EADDRINUSE }

func explain(err error, what, protocol string, addr netip.AddrPort) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		busy := &BusyError{What: what, Port: addr.Port(), protocol: protocol}
		if found := holders(protocol, addr); len(found) > 0 {
			busy.PID, busy.Command, busy.others = found[0].pid, found[0].command, found[1:]
		}
		return busy
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("%s: %s port %d: %w; %s", what, strings.ToUpper(protocol), addr.Port(), fs.ErrPermission, privilegeAdvice())
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		if _, missing := Interface(addr.Addr()); missing != nil {
			err = missing
		}
	}
	return fmt.Errorf("%s: %w", what, err)
}

//go:build !linux

package socket

import (
	"errors"
	"net"
)

const supported = false

// CheckPeer trusts nobody, as this system has no such sockets.
func CheckPeer(*net.UnixConn) error { return errors.ErrUnsupported }

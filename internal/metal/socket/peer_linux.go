package socket

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const supported = true

// CheckPeer trusts root, our own user, and the user who became us through sudo.
func CheckPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var peer *unix.Ucred
	var unknown error
	err = raw.Control(func(fd uintptr) { peer, unknown = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	if err := errors.Join(err, unknown); err != nil {
		return err
	}
	if uid := int(peer.Uid); uid != 0 && uid != os.Geteuid() && strconv.Itoa(uid) != os.Getenv("SUDO_UID") {
		return fmt.Errorf("process %d belongs to another user (uid %d); run both as the same user, or with sudo", peer.Pid, uid)
	}
	return nil
}

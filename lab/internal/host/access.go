package host

import (
	"errors"
	"os"
	"strings"
	"syscall"

	"golang.org/x/crypto/bcrypt"
)

// Access is how to log in to a lab's hosts.
type Access struct {
	PublicKey string // opens the users root and lab
	Password  string // opens the user guarded, and its sudo
}

const sshdConfig = `AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/authorized_keys/%u
PasswordAuthentication yes
`

func (d Disk) writeAccess(access Access) error {
	return errors.Join(
		d.write("etc/ssh/sshd_config.d/lab.conf", sshdConfig, 0o644),
		d.write("etc/ssh/authorized_keys/root", access.PublicKey, 0o644),
		d.write("etc/ssh/authorized_keys/lab", access.PublicKey, 0o644),
		d.write("etc/sudoers.d/lab", "lab ALL=(ALL:ALL) NOPASSWD: ALL\n", 0o440),
		d.writePassword("guarded", access.Password),
	)
}

func (d Disk) writePassword(user, password string) error {
	const name = "etc/shadow"
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		return err
	}
	shadow, err := os.ReadFile(d.path(lowerDir, name))
	if err != nil {
		return err
	}
	var original syscall.Stat_t
	if err := syscall.Stat(d.path(lowerDir, name), &original); err != nil {
		return err
	}
	if err := d.write(name, strings.Replace(string(shadow), "\n"+user+":*:", "\n"+user+":"+string(hash)+":", 1), 0o640); err != nil {
		return err
	}
	return os.Chown(d.path(upperDir, name), -1, int(original.Gid))
}

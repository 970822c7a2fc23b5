package seed

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-crypt/crypt/algorithm/shacrypt"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/spec"
)

const (
	root       = "root"
	sudoForAll = "ALL=(ALL) NOPASSWD:ALL"
)

// login is what Slipway needs to get in.
type login struct {
	// User takes the place of the image's default user. Unlike an entry of users, it outlasts a list
	// of users in other configuration.
	User     user     `yaml:"user"`
	Switches switches `yaml:",inline"`
}

// switches are set only where the login depends on them.
type switches struct {
	DisableRoot *bool `yaml:"disable_root,omitempty"`
	Passwords   bool  `yaml:"ssh_pwauth,omitempty"`
}

type user struct {
	Name           string   `yaml:"name"`
	Group          string   `yaml:"primary_group"`
	Shell          string   `yaml:"shell"`
	Sudo           string   `yaml:"sudo,omitempty"`
	LockPassword   bool     `yaml:"lock_passwd"`
	HashedPassword string   `yaml:"hashed_passwd,omitempty"`
	Keys           []string `yaml:"ssh_authorized_keys,omitempty"`
}

func userOf(u spec.User) user {
	out := user{Name: u.Name, Group: u.Name, Shell: "/bin/bash", LockPassword: true, Keys: unique(u.AuthorizedKeys)}
	if u.Sudo && u.Name != root {
		out.Sudo = sudoForAll
	}
	return out
}

// groupCommands make each user's group, unless the image has it. Left to do so itself, useradd fails
// on a name such as Ubuntu's admin, and cloud-init makes a primary group only for a user with others.
func groupCommands(users []user) (commands [][]string) {
	for i, u := range users {
		commands = append(commands, []string{"cloud-init-per", "instance", fmt.Sprint("slipway-group-", i), "groupadd", "-f", u.Group})
	}
	return commands
}

func loginOf(in Input) (login, error) {
	if why := spec.CheckUserName(in.User); why != "" {
		return login{}, fmt.Errorf("the login %q can't be created: %s; set ssh.user", in.User, why)
	}
	install := &in.Machine.Install
	keys := slices.Concat(in.Keys, install.AuthorizedKeys)
	for _, u := range install.Users {
		if u.Name == in.User {
			keys = append(keys, u.AuthorizedKeys...)
		}
	}
	l := login{User: userOf(spec.User{Name: in.User, AuthorizedKeys: keys, Sudo: true})}
	if in.User == root {
		l.Switches.DisableRoot = new(false)
	}

	secret := in.Machine.SSH.Password
	value, masked, err := in.reveal("ssh.password", secret)
	if err != nil {
		return login{}, err
	}
	switch password := secret.Trim(value); {
	case masked:
		l.User.HashedPassword = password
	case password != "":
		if l.User.HashedPassword, err = hashPassword(in, password); err != nil {
			return login{}, fmt.Errorf("ssh.password: %w", err)
		}
	case len(in.Keys) == 0:
		// install.authorizedKeys doesn't count: those are keys that Slipway can't sign with.
		return login{}, errors.New("there would be no way to log in after the install, as no SSH key was found; " +
			"make one with ssh-keygen -t ed25519, or set ssh.key or ssh.password")
	default:
		return l, nil
	}
	l.User.LockPassword, l.Switches.Passwords = false, true
	return l, nil
}

// hashPassword uses SHA-512 crypt, which every distribution takes, in FIPS mode too. The salt is
// the machine's own but not random, so that the same input gives the same files.
func hashPassword(in Input, password string) (string, error) {
	hasher, err := shacrypt.New(shacrypt.WithSHA512(), shacrypt.WithRounds(100_000))
	if err != nil {
		return "", err
	}
	salt := sha256.Sum256(fmt.Appendf(nil, "%q", append([]string{in.Cluster, in.Machine.Name, in.Machine.MAC.String(), in.InstanceID}, in.Keys...)))
	digest, err := hasher.HashWithSalt(password, hex.AppendEncode(nil, salt[:8]))
	if err != nil {
		return "", err
	}
	return digest.Encode(), nil
}

// sshdFiles overrules what images say against the login. ssh_pwauth alone acts too late in older
// cloud-init, and loses to a drop-in of the image.
func sshdFiles(l login, port uint16) []wire.File {
	var lines []string
	if port != 0 && port != 22 {
		lines = append(lines, fmt.Sprint("Port ", port))
	}
	if l.Switches.Passwords {
		lines = append(lines, "PasswordAuthentication yes")
	}
	switch {
	case l.User.Name == root && l.Switches.Passwords:
		lines = append(lines, "PermitRootLogin yes")
	case l.User.Name == root:
		lines = append(lines, "PermitRootLogin prohibit-password")
	}
	if len(lines) == 0 {
		return nil
	}
	return []wire.File{file(ownDir+"sshd.conf", []byte(heading+strings.Join(lines, "\n")+"\n"))}
}

// unique keeps the first of each item, in order.
func unique(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

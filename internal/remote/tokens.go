package remote

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"
)

// expand replaces the tokens of ssh_config(5).
func (s *settings) expand(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	jump := s.get("proxyjump")
	return strings.NewReplacer(
		"%%", "%",
		"%C", fmt.Sprintf("%x", sha1.Sum([]byte(local+s.hostName()+s.port()+s.user()+jump))),
		"%d", expandHome("~"),
		"%h", s.hostName(),
		"%i", strconv.Itoa(os.Getuid()),
		"%j", jump,
		"%k", cmp.Or(s.get("hostkeyalias"), s.alias),
		"%L", short,
		"%l", local,
		"%n", s.alias,
		"%p", s.port(),
		"%r", s.user(),
		"%u", localUser(),
	).Replace(text)
}

var variableForm = regexp.MustCompile(`\$\{\w+\}`)

// expandPath replaces ~, tokens and ${VARIABLES}.
func (s *settings) expandPath(path string) string {
	return expandHome(variableForm.ReplaceAllStringFunc(s.expand(path), os.ExpandEnv))
}

// expandHome replaces a leading ~ or ~name.
func expandHome(path string) string {
	first, _, _ := strings.Cut(path, "/")
	name, ok := strings.CutPrefix(first, "~")
	if !ok {
		return path
	}
	if home := os.Getenv("HOME"); name == "" && home != "" {
		return home + path[1:]
	}
	if u, err := user.Lookup(cmp.Or(name, localUser())); err == nil {
		return u.HomeDir + path[len(first):]
	}
	return path
}

func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return os.Getenv("USER")
}

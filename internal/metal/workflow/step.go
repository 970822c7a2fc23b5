package workflow

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/installer/wire"
)

// step is one action on its way to being translated. A variable that is wrong is refused and read
// as zero, so that the next problem is found too.
type step struct {
	place
	action
	timeout time.Duration
	// env has the task's variables, and the action's over them.
	env  map[string]string
	used map[string]bool
}

func newStep(p place, a action, inherited map[string]string) *step {
	s := &step{place: p, action: a, env: map[string]string{}, used: map[string]bool{}}
	maps.Copy(s.env, inherited)
	maps.Copy(s.env, a.Environment)
	return s
}

func (s *step) title() string { return cmp.Or(s.Name, programOf(s.Image)) }

func (s *step) add(a wire.Action, source *artifact.Source) {
	a.Name, a.Timeout = s.title(), s.timeout
	s.workflow.Actions = append(s.workflow.Actions, Action{a, source})
}

// verbatim is for variables in which white space counts.
func (s *step) verbatim(name string) string {
	s.used[name] = true
	return s.env[name]
}

func (s *step) text(name string) string { return strings.TrimSpace(s.verbatim(name)) }

func (s *step) required(name string) string {
	value := s.text(name)
	if value == "" {
		s.refuse("%s is not set", name)
	}
	return value
}

func (s *step) flag(name string) bool {
	switch value := s.text(name); strings.ToLower(value) {
	case "true", "t", "1", "yes", "y", "on":
		return true
	case "false", "f", "0", "no", "n", "off", "":
	default:
		s.refuse("%s is %q, and must be true or false", name, value)
	}
	return false
}

// id reads a user's or group's number, and gives root's if there is none.
func (s *step) id(name string) int {
	n, err := strconv.ParseUint(cmp.Or(s.text(name), "0"), 10, 31)
	if err != nil {
		s.refuse("%s is %q, and must be a number", name, s.text(name))
	}
	return int(n)
}

func (s *step) mode(name, fallback string) uint32 {
	n, err := strconv.ParseUint(strings.TrimPrefix(cmp.Or(s.text(name), fallback), "0o"), 8, 12)
	if err != nil {
		s.refuse("%s is %q, and must be octal, such as %s", name, s.text(name), fallback)
	}
	return uint32(n)
}

// needless accepts variables that tune what Slipway does well enough by itself.
func (s *step) needless(names ...string) {
	for _, name := range names {
		s.used[name] = true
	}
}

// unsupported refuses variables that ask for something that won't happen.
func (s *step) unsupported(why string, names ...string) {
	for _, name := range names {
		if s.text(name) != "" {
			s.refuse("%s is not supported: %s", name, why)
		}
	}
}

// warnOfUnused passes over the task's variables, which may be meant for its other actions.
func (s *step) warnOfUnused() {
	for _, name := range slices.Sorted(maps.Keys(s.Environment)) {
		switch {
		case s.used[name]:
		case strings.HasSuffix(strings.ToUpper(name), "_PROXY"):
			s.warn("%s has no effect: files are downloaded where slipway runs, with the proxy settings there", name)
		default:
			s.warn("%s has no effect on %s", name, programOf(s.Image))
		}
	}
}

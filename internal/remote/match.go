package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// match evaluates the criteria of a Match line. A line with a criterion that
// we don't know never matches.
func (s *settings) match(ctx context.Context, words []string) (bool, error) {
	all := true
	for len(words) > 0 {
		word, negated := strings.CutPrefix(words[0], "!")
		words = words[1:]
		criterion, arg, haveArg := strings.Cut(word, "=")
		criterion = strings.ToLower(criterion)
		if !haveArg && criterion != "all" && criterion != "final" && criterion != "canonical" {
			if len(words) == 0 {
				return false, fmt.Errorf("the Match criterion %q needs a value", criterion)
			}
			arg, words = words[0], words[1:]
		}

		var holds bool
		switch criterion {
		case "all":
			holds = true
		case "final", "canonical":
			s.wantFinal = s.wantFinal || (criterion == "final" && !negated)
			holds = s.final
		case "host":
			holds = matchList(strings.Split(strings.ToLower(arg), ","), s.hostName())
		case "originalhost":
			holds = matchList(strings.Split(strings.ToLower(arg), ","), strings.ToLower(s.alias))
		case "user":
			holds = matchList(strings.Split(arg, ","), s.user())
		case "localuser":
			holds = matchList(strings.Split(arg, ","), localUser())
		case "tagged":
			holds = matchList(strings.Split(arg, ","), s.get("tag"))
		case "exec":
			if !all {
				continue // ssh runs the command only if it can still decide
			}
			err := shellCommand(ctx, s.expand(arg)).Run()
			if err := ctx.Err(); err != nil {
				return false, err
			}
			if err != nil && !errors.As(err, new(*exec.ExitError)) {
				return false, fmt.Errorf("run Match exec: %w", err)
			}
			holds = err == nil
		default:
			return false, nil
		}
		all = all && holds != negated
	}
	return all, nil
}

// shellCommand runs a command from the ssh config in the user's shell.
func shellCommand(ctx context.Context, command string) *exec.Cmd {
	return exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", command)
}

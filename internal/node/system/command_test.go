package system

import (
	"errors"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/node/nodetest"
	"slipway.dev/slipway/internal/op"
)

func TestAQuietCommandLeaksNeitherInputNorOutput(t *testing.T) {
	nodetest.Programs(t, map[string]string{"tool": `read -r secret; echo "$secret"; printf 'one\n\nlast' >&2; exit 3`})
	var logged []string
	ctx := op.WithLog(t.Context(), func(line string) { logged = append(logged, line) })
	out, err := Command{Argv: []string{"tool", "verb", "--flag", "value"}, Stdin: "secret\n", Quiet: true}.Output(ctx)
	failure, _ := errors.AsType[*op.Error](err)
	nodetest.Equal(t, "secret\n", out)
	nodetest.Equal(t, &op.Error{Message: "tool verb: exit status 3", Log: []string{"one", "last"}}, failure)
	nodetest.Equal(t, []string{"$ tool verb --flag value", "one", "last"}, logged)
}

func TestAFailureCarriesTheLastLines(t *testing.T) {
	nodetest.Programs(t, map[string]string{"tool": `printf '%s\n' a b c d e f g h i j k l m n; exit 1`})
	failure, ok := errors.AsType[*op.Error](Run(t.Context(), "tool"))
	if !ok || strings.Join(failure.Log, "") != "cdefghijklmn" {
		t.Errorf("got %#v", failure)
	}
}

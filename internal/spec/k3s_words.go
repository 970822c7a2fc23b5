package spec

import (
	"slices"
	"strings"
)

// ParseK3sFlags reads the words after k3s server or k3s agent, as k3s does. Switches become true or false.
// It ends at the first word that is no flag, and gives the rest, which k3s ignores.
func ParseK3sFlags(words []string, server bool) (flags Args, rest []string) {
	flags = Args{}
	for len(words) > 0 && strings.HasPrefix(words[0], "-") && strings.Trim(words[0], "-") != "" {
		name, value, given := strings.Cut(strings.TrimLeft(words[0], "-"), "=")
		if words = words[1:]; k3sAliases[name] != "" {
			name = k3sAliases[name]
		}
		kind, known := K3sFlag(name, server)
		if name == "no-deploy" { // its name until 1.25
			name, kind, known = "disable", FlagList, true
		}
		switch {
		case given:
		case kind == FlagBool && known:
			// k3s would stop reading at a bare true, which is hardly what was meant.
			if value = "true"; len(words) > 0 && slices.Contains([]string{"true", "false"}, words[0]) {
				value, words = words[0], words[1:]
			}
		case len(words) > 0 && (known || !strings.HasPrefix(words[0], "-")):
			value, words = words[0], words[1:]
		default:
			value = "true"
		}
		if known && kind != FlagList {
			delete(flags, name)
		}
		flags[name] = append(flags[name], value)
	}
	return flags, words
}

// K3sFlagField says what to write in place of a flag that serverArgs and agentArgs can't have, or is empty.
func K3sFlagField(name string) string {
	return ownerOf(k3sOwned, name) + k3sSecretFlags[name]
}

// SplitCommas gives the items of a list flag that k3s splits.
func SplitCommas(values []string) (items []string) {
	for _, value := range values {
		items = append(items, strings.FieldsFunc(value, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	return items
}

// Pairs reads the values of a flag such as kubelet-arg, each of which is a flag of another program.
func Pairs(values []string) Args {
	var args Args
	for _, text := range values {
		name, value, given := strings.Cut(strings.TrimLeft(text, "-"), "=")
		if !given {
			value = "true"
		}
		if args == nil {
			args = Args{}
		}
		args[name] = append(args[name], value)
	}
	return args
}

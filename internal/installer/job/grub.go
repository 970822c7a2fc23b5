//go:build linux

package job

import (
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// grub runs as much of GRUB's script language as grub-mkconfig needs to choose an entry: variables,
// conditions and menus. Functions and loops are skipped, and any other command succeeds.
type grub struct {
	tree tree
	dir  string
	// rest holds the commands yet to run, each as its words before expansion.
	rest [][]string
}

type variables map[string]string

func (v variables) expand(text string) string {
	return os.Expand(text, func(name string) string { return v[name] })
}

func (t tree) grubDefault(config string) (menuEntry, error) {
	g := &grub{tree: t, dir: path.Dir(config), rest: grubCommands(t.text(config))}
	vars := variables{"prefix": g.dir, "config_directory": g.dir, "feature_menuentry_id": "y"}
	var entry menuEntry
	g.block(vars, &entry, true)

	// The default is a number, a title or an ID for each level. GRUB takes the first if it finds none.
	for choices := strings.Split(vars["default"], ">"); len(entry.children) > 0; choices = append(choices[1:], "") {
		choice := choices[0]
		i, err := strconv.Atoi(choice)
		if err != nil {
			i = slices.IndexFunc(entry.children, func(e menuEntry) bool { return choice != "" && (e.id == choice || e.title == choice) })
		}
		if i < 0 || i >= len(entry.children) {
			i = 0
		}
		entry = entry.children[i]
	}
	if entry.kernel == "" {
		return entry, fmt.Errorf("the default entry of %s names no kernel; name the kernel, the initrd and the command line", config)
	}
	return entry, nil
}

// block runs commands up to the end of a block, and gives the command that ended it.
func (g *grub) block(vars variables, entry *menuEntry, active bool) (end []string) {
	for len(g.rest) > 0 {
		words := g.rest[0]
		g.rest = g.rest[1:]
		switch args := vars.words(words[1:]); words[0] {
		case "}", "fi", "else", "elif", "done":
			return words
		case "if":
			for taken := !active; len(words) > 0 && slices.Contains([]string{"if", "elif", "else"}, words[0]); {
				holds := !taken && g.test(vars.words(words[1:]))
				words, taken = g.block(vars, entry, holds), taken || holds
			}
		case "function", "for", "while", "until":
			g.block(vars, entry, false)
		case "menuentry", "submenu":
			child := menuEntry{title: strings.Join(args[:min(1, len(args))], "")}
			if i := slices.Index(args, "--id"); i >= 0 && i+1 < len(args) {
				child.id = args[i+1]
			}
			// Ubuntu's cloud images first try to boot with no initramfs, which suits only virtual machines.
			own := maps.Clone(vars)
			own["initrdfail"] = "1"
			if g.block(own, &child, active); active {
				entry.children = append(entry.children, child)
			}
		default:
			if active {
				g.command(vars, entry, words[0], args)
			}
		}
	}
	return nil
}

func (g *grub) command(vars variables, entry *menuEntry, name string, args []string) {
	switch name {
	case "load_env":
		maps.Copy(vars, assignments(g.tree.text(path.Join(g.dir, "grubenv"))))
	case "blscfg":
		_, entries := g.tree.loaderEntries(vars)
		entry.children = append(entry.children, entries...)
	case "linux", "linuxefi", "linux16":
		if len(args) > 0 {
			entry.kernel, entry.cmdline = args[0], kernelArguments(args[1:])
		}
	case "initrd", "initrdefi", "initrd16":
		entry.initrds = args
	case "unset":
		for _, name := range args {
			delete(vars, name)
		}
	case "set":
		maps.Copy(vars, assignments(strings.Join(args, " ")))
	default:
		maps.Copy(vars, assignments(strings.Join(vars.words([]string{name}), " ")))
	}
}

// kernelArguments quotes those with a space, as GRUB does.
func kernelArguments(args []string) string {
	for i, arg := range args {
		if strings.Contains(arg, " ") {
			args[i] = `"` + arg + `"`
		}
	}
	return strings.Join(args, " ")
}

func (g *grub) test(command []string) bool {
	if len(command) == 0 || command[0] != "[" {
		return true
	}
	return g.holds(slices.DeleteFunc(command[1:], func(word string) bool { return word == "]" }))
}

func (g *grub) holds(e []string) bool {
	if i := slices.Index(e, "-o"); i >= 0 {
		return g.holds(e[:i]) || g.holds(e[i+1:])
	}
	if i := slices.Index(e, "-a"); i >= 0 {
		return g.holds(e[:i]) && g.holds(e[i+1:])
	}
	switch {
	case len(e) == 1:
		return e[0] != ""
	case len(e) > 1 && e[0] == "!":
		return !g.holds(e[1:])
	case len(e) == 2 && (e[0] == "-n" || e[0] == "-z"):
		return (e[1] == "") == (e[0] == "-z")
	case len(e) == 2: // -e, -f or -s
		_, err := g.tree.bootFile(e[1])
		return err == nil
	case len(e) == 3 && slices.Contains([]string{"=", "==", "!="}, e[1]):
		return (e[0] == e[2]) != (e[1] == "!=")
	}
	return false
}

const grubPiece = `'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;'"\\]+`

var (
	grubPieces = regexp.MustCompile(`(?s)` + grubPiece)
	grubTokens = regexp.MustCompile(`(?s)#[^\n]*|[;\n]|(?:` + grubPiece + `)+`)
	grubEscape = regexp.MustCompile(`\\(["\\])`)
)

// grubCommands splits a script into commands, and those into words.
func grubCommands(script string) (commands [][]string) {
	var words []string
	for _, token := range grubTokens.FindAllString(strings.ReplaceAll(script, "\\\n", "")+"\n", -1) {
		switch {
		case token[0] == '#', len(words) == 0 && (token == "then" || token == "do"):
		case token == ";" || token == "\n" || token == "{" || token == "}":
			if len(words) > 0 {
				commands, words = append(commands, words), nil
			}
			if token == "}" {
				commands = append(commands, []string{token})
			}
		case len(words) == 0 && token == "else":
			commands = append(commands, []string{token})
		default:
			words = append(words, token)
		}
	}
	return commands
}

// words removes quotes and expands variables. One outside quotes may give several words, or none.
func (v variables) words(raw []string) (words []string) {
	for _, word := range raw {
		var text string
		for _, piece := range grubPieces.FindAllString(word, -1) {
			switch piece[0] {
			case '\'':
				text += piece[1 : len(piece)-1]
			case '"':
				text += v.expand(grubEscape.ReplaceAllString(piece[1:len(piece)-1], "$1"))
			case '\\':
				text += piece[1:]
			default:
				text += v.expand(piece)
			}
		}
		if strings.ContainsAny(word, `'"\`) {
			words = append(words, text)
		} else {
			words = append(words, strings.Fields(text)...)
		}
	}
	return words
}

// Command release fills a folder with all that the archives and packages have in common. scripts/dist runs it.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"slipway.dev/slipway/internal/cli"
)

// tree is the folder that becomes the prefix, such as /usr.
type tree string

func (t tree) path(name ...string) string { return filepath.Join(string(t), filepath.Join(name...)) }

func (t tree) write(content []byte, name ...string) error {
	if err := os.MkdirAll(filepath.Dir(t.path(name...)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(t.path(name...), content, 0o644)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: release FOLDER VERSION")
	}
	t := tree(os.Args[1])
	if err := errors.Join(t.addManual(os.Args[2]), t.addModuleLicences(), t.addInstallers(context.Background())); err != nil {
		log.Fatal(err)
	}
}

// addManual writes the man pages and the completions.
func (t tree) addManual(version string) error {
	man, bash := t.path("share/man/man1"), t.path("share/bash-completion/completions")
	zsh, fish := t.path("share/zsh/site-functions"), t.path("share/fish/vendor_completions.d")
	for _, dir := range []string{man, bash, zsh, fish} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	return errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Source: "Slipway " + version, Manual: "Slipway"}, man),
		root.GenBashCompletionFileV2(filepath.Join(bash, "slipway"), true),
		root.GenZshCompletionFile(filepath.Join(zsh, "_slipway")),
		root.GenFishCompletionFile(filepath.Join(fish, "slipway.fish"), true),
	)
}

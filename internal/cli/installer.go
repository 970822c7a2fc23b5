package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"slipway.dev/slipway/internal/cluster"
	"slipway.dev/slipway/internal/spec"
)

func installerCommand(env *cluster.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "installer", Short: "Build the installer, or write a machine's ISO", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(buildCommand(env), isoCommand(env))
	return cmd
}

func buildCommand(env *cluster.Env) *cobra.Command {
	var o cluster.BuildOptions
	cmd := &cobra.Command{
		Use: "build", Short: "Make the installer from a distribution's kernel and iPXE", Args: cobra.NoArgs,
		Long: `Make the installer from a distribution's kernel and iPXE, and print its folder.

apply does this by itself when there is none. Run it to get a newer kernel, to
add firmware, or to fill a folder for boot.installer.url. It needs no cluster
file, but follows one that is there.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if o.Source != "" && o.Source != spec.FromSystem && o.Source != spec.FromDebian {
				return fmt.Errorf("--source is %s or %s, not %q", spec.FromSystem, spec.FromDebian, o.Source)
			}
			o.NeedsFile = cmd.Flags().Changed("file")
			return cluster.BuildInstaller(cmd.Context(), *env, o)
		},
	}
	archFlag(cmd, &o.Arches, "the architectures to build for (default: those of the machines, or amd64)")
	cmd.Flags().StringVar((*string)(&o.Source), "source", "", "whose kernel and iPXE to take: system or debian")
	cmd.Flags().StringArrayVar(&o.Packages, "package", nil, "a .deb or .rpm of a kernel, iPXE or firmware, as a `file` or URL#sha256=HEX; repeat for each")
	cmd.Flags().BoolVar(&o.InsecureSkipChecksum, "insecure-skip-checksum", false, "take packages from URLs that have no checksum")
	cmd.Flags().StringVar(&o.Out, "out", "", "the `folder` to build in, in place of the cache")
	cmd.MarkFlagsMutuallyExclusive("source", "package")
	must(cmd.MarkFlagDirname("out"))
	return cmd
}

func isoCommand(env *cluster.Env) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use: "iso NAME --out FILE", Short: "Write a machine's ISO, with its address in it, for a USB stick", Args: cobra.ExactArgs(1),
		ValidArgsFunction: completeMachines(env),
		RunE: func(cmd *cobra.Command, args []string) error {
			return cluster.WriteISO(cmd.Context(), *env, args[0], path)
		},
	}
	cmd.Flags().StringVar(&path, "out", "", "the new `file` to write")
	must(cmd.MarkFlagRequired("out"))
	return cmd
}

// arches is the value of --arch. Its first use replaces the default.
type arches struct {
	list *[]spec.Arch
	set  bool
}

func (*arches) Type() string { return "arch" }

func (a *arches) String() string { return strings.Trim(fmt.Sprint(*a.list), "[]") }

func (a *arches) Set(text string) error {
	if !a.set {
		*a.list, a.set = nil, true
	}
	for name := range strings.SplitSeq(text, ",") {
		if arch := spec.Arch(name); arch != spec.AMD64 && arch != spec.ARM64 {
			return errors.New("it must be amd64, arm64, or both with a comma between")
		}
		*a.list = append(*a.list, spec.Arch(name))
	}
	return nil
}

func archFlag(cmd *cobra.Command, list *[]spec.Arch, usage string) {
	cmd.Flags().Var(&arches{list: list}, "arch", usage)
	must(cmd.RegisterFlagCompletionFunc("arch", cobra.FixedCompletions([]string{"amd64", "arm64"}, cobra.ShellCompDirectiveNoFileComp)))
}

package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"slipway.dev/slipway/internal/cluster"
	"slipway.dev/slipway/internal/spec"
)

func initCommand(env *cluster.Env) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use: "init", Short: "Write a short, commented cluster file", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return cluster.Init(*env, name) },
	}
	cmd.Flags().StringVar(&name, "name", "home", "the cluster's name")
	return cmd
}

func validateCommand(env *cluster.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "validate", Short: "Check the cluster file, with no network and no secret's value", Args: cobra.NoArgs, PreRun: endAtOnce,
		RunE: func(*cobra.Command, []string) error { return cluster.Validate(*env) },
	}
	outputFlag(cmd, env)
	return cmd
}

func renderCommand(env *cluster.Env) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use: "render --out DIR", Short: "Write the configuration and manifests that would be used", Args: cobra.NoArgs, PreRun: endAtOnce,
		Long: `Write the configuration and manifests that a new cluster would get, offline.

The content of your own files is hidden. What only a machine can tell, such as
its interface, has a placeholder.`,
		RunE: func(*cobra.Command, []string) error { return cluster.Render(*env, dir) },
	}
	cmd.Flags().StringVar(&dir, "out", "", "the `folder` to write to")
	must(cmd.MarkFlagRequired("out"))
	must(cmd.MarkFlagDirname("out"))
	return cmd
}

func schemaCommand(env *cluster.Env) *cobra.Command {
	return &cobra.Command{
		Use: "schema", Short: "Print the cluster file's JSON Schema, for editors", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := spec.Schema()
			if err == nil {
				_, err = env.Out.Write(schema)
			}
			return err
		},
	}
}

// version is set by the Makefile.
var version string

func buildVersion() string {
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return cmp.Or(version, module, "devel")
}

func versionCommand(env *cluster.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "version", Short: "Print Slipway's version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version  string `json:"version"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{buildVersion(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if env.JSON {
				return json.NewEncoder(env.Out).Encode(v)
			}
			_, err := fmt.Fprintf(env.Out, "slipway %s (%s, %s)\n", v.Version, v.Go, v.Platform)
			return err
		},
	}
	outputFlag(cmd, env)
	return cmd
}

func importCommand(env *cluster.Env) *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use: "import PATH...", Short: "Make a cluster file of the files of k3s-ansible, EKS Anywhere or Tinkerbell", Args: cobra.MinimumNArgs(1),
		Long: `Print a cluster file that is made of another tool's files. Nothing is contacted.

Standard error lists what was not carried over, what was guessed, and the
variables to set in place of passwords and tokens.`,
		Example: `  slipway import inventory/my-cluster > cluster.yaml
  slipway import eksa.yaml hardware.csv --out cluster.yaml`,
		PreRun: endAtOnce,
		RunE:   func(_ *cobra.Command, paths []string) error { return cluster.Import(*env, paths, out) },
	}
	cmd.Flags().StringVar(&out, "out", "", "write to this new `file`, with the workflows and certificates that it needs beside it")
	return cmd
}

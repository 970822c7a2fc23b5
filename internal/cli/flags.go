package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"slipway.dev/slipway/internal/cluster"
	"slipway.dev/slipway/internal/spec"
)

// format is the value of -o.
type format struct{ json *bool }

func (format) Type() string { return "format" }

func (f format) String() string {
	if *f.json {
		return "json"
	}
	return "text"
}

func (f format) Set(s string) error {
	if s != "text" && s != "json" {
		return errors.New("it must be text or json")
	}
	*f.json = s == "json"
	return nil
}

func outputFlag(cmd *cobra.Command, env *cluster.Env) {
	cmd.Flags().VarP(format{&env.JSON}, "output", "o", "text or json")
	must(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)))
}

func hostKeyFlag(cmd *cobra.Command, env *cluster.Env) {
	cmd.Flags().BoolVar(&env.AcceptHostKeys, "accept-host-keys", false, "trust SSH host keys and BMC certificates where none is on record")
}

// planFlags are those of the commands that make a plan.
func planFlags(cmd *cobra.Command, env *cluster.Env) {
	outputFlag(cmd, env)
	hostKeyFlag(cmd, env)
	cmd.Flags().StringSliceVar(&env.Replace, "replace", nil, "machines or groups, by `name`, that were reinstalled or replaced")
	must(cmd.RegisterFlagCompletionFunc("replace", completeMachines(env)))
}

func eraseFlag(cmd *cobra.Command, env *cluster.Env) {
	cmd.Flags().StringSliceVar(&env.Erase, "erase", nil, "machines or groups, by `name`, whose disk may be overwritten if they need an install")
	must(cmd.RegisterFlagCompletionFunc("erase", completeMachines(env)))
}

// scopeFlags widen and narrow what an apply does.
func scopeFlags(cmd *cobra.Command, env *cluster.Env) {
	cmd.Flags().StringSliceVar(&env.Remove, "remove", nil, "machines or add-ons, by `name`, that have left the file and are to leave the cluster")
	cmd.Flags().StringSliceVar(&env.Only, "only", nil, "change only these machines or groups, by `name`, and no add-on")
	cmd.Flags().BoolVar(&env.Adopt, "adopt", false, "take over a running cluster that kubeadm or k3s-ansible has made")
	cmd.MarkFlagsMutuallyExclusive("remove", "only", "adopt")
	cmd.MarkFlagsMutuallyExclusive("erase", "adopt")
	cmd.MarkFlagsMutuallyExclusive("replace", "adopt")
	must(cmd.RegisterFlagCompletionFunc("remove", cobra.NoFileCompletions))
	must(cmd.RegisterFlagCompletionFunc("only", completeMachines(env)))
}

func cleanupFlag(cmd *cobra.Command, env *cluster.Env) {
	cmd.Flags().BoolVar(&env.ForceCleanup, "force-cleanup", false, "stop a slipway serve that is in the stack's way")
}

func pageAddressFlag(cmd *cobra.Command, env *cluster.Env) {
	cmd.Flags().StringVar(&env.PageAddress, "ui-address", "", "serve the page at this `HOST:PORT` (default "+cluster.DefaultPageAddress+")")
}

func yesFlag(cmd *cobra.Command, env *cluster.Env) {
	cmd.Flags().BoolVarP(&env.Yes, "yes", "y", false, "run the plan without asking")
}

func completeMachines(env *cluster.Env) cobra.CompletionFunc {
	return func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var names []cobra.Completion
		if c, err := spec.Load(env.File); err == nil {
			for _, m := range c.Machines {
				if unlisted, _ := c.Unlisted(); !unlisted {
					names = append(names, cobra.CompletionWithDesc(m.Name, string(m.Role)))
				}
			}
			for group := range c.Groups {
				names = append(names, cobra.CompletionWithDesc(group, "group"))
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// Package cli turns a command line into one call of package cluster.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"slipway.dev/slipway/internal/cluster"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/ui"
)

// errChanges is plan's exit status 2.
var errChanges = errors.New("there is something to do")

// Main runs slipway and returns its exit status.
func Main() int {
	// client-go would print its own account of errors that we report anyway.
	klog.SetLogger(klog.Logger{})
	// Helm would print warnings that quote values, which may be secret.
	log.SetOutput(io.Discard)
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		signal.Stop(signals) // a second one kills
		cancel(errors.New("interrupted; the same command again goes on from here"))
	}()

	env := &cluster.Env{Terminal: ui.NewTerminal(os.Stdin, os.Stderr), Out: os.Stdout, Progress: os.Stderr, Version: buildVersion()}
	err := newRoot(env).ExecuteContext(ctx)
	switch _, inFile := errors.AsType[spec.Errors](err); {
	case err == nil:
		return 0
	case errors.Is(err, errChanges):
		return 2
	case errors.Is(err, cluster.ErrReported):
	case inFile:
		fmt.Fprintln(os.Stderr, err)
	default:
		ui.WriteError(os.Stderr, err)
	}
	return 1
}

// endAtOnce lets the first signal end a command that has nothing to wind up.
func endAtOnce(*cobra.Command, []string) { signal.Reset(os.Interrupt, syscall.SIGTERM) }

// Commands is the tree of all commands, for the manual and the completions.
func Commands() *cobra.Command { return newRoot(&cluster.Env{}) }

func newRoot(env *cluster.Env) *cobra.Command {
	root := &cobra.Command{
		Use:           "slipway",
		Short:         "Take machines to a highly available Kubernetes cluster, and keep it there",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.PersistentFlags().StringVarP(&env.File, "file", "f", "cluster.yaml", "the cluster file")
	must(root.MarkPersistentFlagFilename("file", "yaml", "yml"))
	root.AddCommand(
		initCommand(env), importCommand(env), validateCommand(env), renderCommand(env), schemaCommand(env),
		planCommand(env), applyCommand(env), statusCommand(env), kubeconfigCommand(env), resetCommand(env),
		rebootCommand(env), backupCommand(env), restoreCommand(env), certsCommand(env),
		serveCommand(env), discoverCommand(env), powerCommand(env), consoleCommand(env), installerCommand(env),
		stackCommand(env), scaleCommand(env), joinDataCommand(env), bundleCommand(env), supportBundleCommand(env), versionCommand(env),
	)
	offerBundle(root, env)
	return root
}

// must is for mistakes in the set-up of flags, which any run would show.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

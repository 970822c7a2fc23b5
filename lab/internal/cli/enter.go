package cli

import (
	"github.com/spf13/cobra"

	"slipway.dev/slipway/lab/internal/lab"
)

func execCommand() *cobra.Command {
	return &cobra.Command{
		Use:                   "exec DIR -- COMMAND...",
		Short:                 "Run a command on the lab's network, with kubectl on PATH",
		DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return usage(cmd)
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			l, err := lab.Open(args[0])
			if err != nil {
				return err
			}
			return l.Exec(args[1:])
		},
	}
}

func sshCommand() *cobra.Command {
	return &cobra.Command{
		Use:                   "ssh DIR NAME [-- COMMAND...]",
		Short:                 "Run a shell command as root on a host, even one that is partitioned or frozen",
		DisableFlagsInUseLine: true,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash != 2 && (dash >= 0 || len(args) != 2) {
				return usage(cmd)
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			l, err := lab.Open(args[0])
			if err != nil {
				return err
			}
			return l.Shell(args[1], args[2:])
		},
	}
}

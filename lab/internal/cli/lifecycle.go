package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"slipway.dev/slipway/lab/internal/cache"
	"slipway.dev/slipway/lab/internal/lab"
	"slipway.dev/slipway/lab/internal/parts"
	"slipway.dev/slipway/lab/internal/server"
)

func requestFlags(cmd *cobra.Command, r *parts.Request) {
	cmd.Flags().StringSliceVar(&r.Suites, "os", parts.Suites[:1], fmt.Sprint("Debian suites, dealt in turn over the hosts: ", parts.Suites))
	cmd.Flags().StringVar(&r.Kubernetes, "kubernetes", parts.KubernetesVersions[0], fmt.Sprint("Kubernetes version: ", parts.KubernetesVersions))
	cmd.Flags().BoolVar(&r.Addons, "addons", false, "also MetalLB, a BGP peer, a private registry and a proxy")
	cmd.Flags().BoolVar(&r.AWS, "aws", false, "also doubles of AWS, and its cloud controller manager")
}

func prepareCommand() *cobra.Command {
	var request parts.Request
	cmd := &cobra.Command{
		Use:   "prepare",
		Short: "Build and cache what a lab needs; up does this too",
		Args:  arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := cache.Open(cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			_, err = parts.Prepare(cmd.Context(), c, request)
			return err
		},
	}
	requestFlags(cmd, &request)
	cmd.Flags().BoolVar(&request.Metal, "metal", false, "also the parts of virtual servers")
	return cmd
}

func upCommand() *cobra.Command {
	var options lab.Options
	cmd := &cobra.Command{
		Use:   "up DIR",
		Short: "Start a lab, and write DIR/cluster.yaml for it",
		Args:  arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := cache.Open(cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			l, err := lab.Up(cmd.Context(), c, args[0], options)
			if err != nil {
				return err
			}
			for _, h := range l.Hosts {
				if s, ok := l.Servers[h.Name]; ok {
					cmd.Printf("%-4s %s  a server that is off: %s, %s, %s\n", h.Name, h.Station.IPv4(), s.Firmware, s.BMC, s.Mode)
					continue
				}
				cmd.Printf("%-4s %s  %-9s %s\n", h.Name, h.Station.IPv4(), h.Suite, h.Interface)
			}
			cmd.Println("The hosts are up. Their cluster file is", filepath.Join(args[0], "cluster.yaml"))
			return nil
		},
	}
	cmd.Flags().IntVar(&options.ControlPlanes, "control-planes", 3, "how many hosts named cp1, cp2...")
	cmd.Flags().IntVar(&options.Workers, "workers", 1, "how many hosts named w1, w2...")
	cmd.Flags().UintVar(&options.DiskGiB, "disk", 0, "give each container host a disk of this many `GiB`, which can fill up")
	cmd.Flags().StringSliceVar(&options.Servers, "metal", nil,
		"hosts, or all, to make as powered-off servers, each as `NAME[:OPTION...]`. Options: "+server.Words)
	requestFlags(cmd, &options.Request)
	return cmd
}

func downCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "down DIR",
		Short: "Stop a lab and remove its files",
		Args:  arguments(1, 1),
		RunE:  func(cmd *cobra.Command, args []string) error { return lab.Down(cmd.Context(), args[0]) },
	}
}

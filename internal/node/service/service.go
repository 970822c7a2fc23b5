//go:build linux

// Package service is slipway-node's systemd service: it holds the API address and the pod routes.
package service

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"time"

	"slipway.dev/slipway/internal/node/election"
	"slipway.dev/slipway/internal/node/kube"
	"slipway.dev/slipway/internal/node/system"
	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/pki"
)

// ReadConfig reads the service's configuration.
func ReadConfig() (op.Service, error) {
	var config op.Service
	data, err := os.ReadFile(op.ServiceFile)
	if err != nil {
		return config, err
	}
	err = op.Decode(op.ServiceFile, data, op.ServiceVersion, &config)
	return config, err
}

// Run serves until ctx ends. It then gives up the API address, and leaves the routes for the pods.
func Run(ctx context.Context) error {
	config, err := ReadConfig()
	if err != nil {
		return err
	}
	tlsConfig, err := pki.ClientConfig([]byte(system.ReadText(op.ServiceCA)), []byte(system.ReadText(op.ServiceCert)), "kubernetes")
	if err != nil {
		return err
	}
	api := kube.New(config.Server, tlsConfig)

	var wg sync.WaitGroup
	if config.Address != nil {
		candidate := election.Candidate{
			Name: config.Node, Lease: op.AddressLease, Store: api,
			Prize:  &Address{ServiceAddress: *config.Address},
			Report: (&problem{topic: "API address"}).report,
		}
		wg.Go(func() { candidate.Run(ctx) })
	}
	if config.Routes != nil {
		wg.Go(func() { runPodNetwork(ctx, api, config) })
	}
	wg.Wait()
	return nil
}

// problem logs a loop's error when it changes, not each time round.
type problem struct {
	topic string
	last  string
	at    time.Time
}

func (p *problem) report(err error) {
	switch {
	case err == nil && p.last != "":
		slog.Info(p.topic + ": working")
		p.last = ""
	case err != nil && (err.Error() != p.last || time.Since(p.at) > time.Minute):
		slog.Warn(p.topic, "error", err)
		p.last, p.at = err.Error(), time.Now()
	}
}

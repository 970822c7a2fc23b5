// Package e2e tests Slipway against real hosts, sshd and Kubernetes in the lab. Run it with
// "make e2e", or with "make e2e-full" for the longer tests too.
package e2e

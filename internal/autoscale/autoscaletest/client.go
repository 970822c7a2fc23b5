// Package autoscaletest plays cluster-autoscaler against an externalgrpc server.
package autoscaletest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
)

// Wire is the release of the autoscaler whose messages a client sends and reads.
type Wire string

// The two sides of the change in 1.35.
const (
	Wire133 Wire = "1.33"
	Wire135 Wire = "1.35"
)

// Config is how to reach the server.
type Config struct {
	// Address is HOST:PORT, and HOST must be in the server's certificate. It is not looked up.
	Address string
	// Dial is the only way by which the client connects.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// CA, Cert and Key are in PEM, as in the autoscaler's Secret.
	CA, Cert, Key []byte
	// Wire is Wire135 unless it is set.
	Wire Wire
	// Timeout bounds each call. Unless it is set, it is the autoscaler's 5 s.
	Timeout time.Duration
}

// Client has a method for each call that the autoscaler makes.
type Client struct {
	conn    *grpc.ClientConn
	old     bool
	timeout time.Duration
}

// New contacts nothing yet.
func New(c Config) (*Client, error) {
	pair, err := tls.X509KeyPair(c.Cert, c.Key)
	if err != nil {
		return nil, fmt.Errorf("the client's certificate: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(c.CA) || c.Dial == nil {
		return nil, errors.New("the client needs an authority and a way to dial")
	}
	if c.Timeout == 0 {
		c.Timeout = 5 * time.Second
	}
	conn, err := grpc.NewClient("passthrough:///"+c.Address, grpc.WithContextDialer(c.Dial), grpc.WithNoProxy(),
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: roots})))
	return &Client{conn: conn, old: c.Wire == Wire133, timeout: c.Timeout}, err
}

// Close hangs up.
func (c *Client) Close() error { return c.conn.Close() }

func (c *Client) call(ctx context.Context, method string, request message) (reply message, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	err = c.conn.Invoke(ctx, "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/"+method, request, &reply, grpc.ForceCodec(codec{}))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return reply, nil
}

func (c *Client) send(ctx context.Context, method string, request message) error {
	_, err := c.call(ctx, method, request)
	return err
}

// Refresh starts each loop.
func (c *Client) Refresh(ctx context.Context) error { return c.send(ctx, "Refresh", nil) }

// Group is a node group.
type Group struct {
	ID       string
	Min, Max int
}

func groupOf(m message) Group {
	return Group{ID: string(m.at(1)), Min: int(m.integerAt(2)), Max: int(m.integerAt(3))}
}

// NodeGroups lists them.
func (c *Client) NodeGroups(ctx context.Context) (groups []Group, err error) {
	reply, err := c.call(ctx, "NodeGroups", nil)
	for _, m := range reply.list(1) {
		groups = append(groups, groupOf(m))
	}
	return groups, err
}

func nodeMessage(n *corev1.Node) message {
	m := message{}.text(1, n.Spec.ProviderID).text(2, n.Name)
	for field, pairs := range map[protowire.Number]map[string]string{3: n.Labels, 4: n.Annotations} {
		for key, value := range pairs {
			m = m.bytes(field, message{}.text(1, key).text(2, value))
		}
	}
	return m
}

// NodeGroupForNode gives a group with no ID for a Node that is in none.
func (c *Client) NodeGroupForNode(ctx context.Context, n *corev1.Node) (Group, error) {
	reply, err := c.call(ctx, "NodeGroupForNode", message{}.bytes(1, nodeMessage(n)))
	return groupOf(reply.at(1)), err
}

// TargetSize is how many Nodes the group should have.
func (c *Client) TargetSize(ctx context.Context, group string) (int, error) {
	reply, err := c.call(ctx, "NodeGroupTargetSize", message{}.text(1, group))
	return int(reply.integerAt(1)), err
}

// IncreaseSize asks for more Nodes.
func (c *Client) IncreaseSize(ctx context.Context, group string, delta int) error {
	return c.send(ctx, "NodeGroupIncreaseSize", message{}.integer(1, int64(delta)).text(2, group))
}

// DecreaseTargetSize takes requests back. delta is negative.
func (c *Client) DecreaseTargetSize(ctx context.Context, group string, delta int) error {
	return c.send(ctx, "NodeGroupDecreaseTargetSize", message{}.integer(1, int64(delta)).text(2, group))
}

// DeleteNodes gives Nodes up.
func (c *Client) DeleteNodes(ctx context.Context, group string, nodes ...*corev1.Node) error {
	var request message
	for _, n := range nodes {
		request = request.bytes(1, nodeMessage(n))
	}
	return c.send(ctx, "NodeGroupDeleteNodes", request.text(2, group))
}

// State is an instance's.
type State int

// The states.
const (
	Running  State = 1
	Creating State = 2
	Deleting State = 3
)

// Instance is a machine of a group.
type Instance struct {
	ID                      string
	State                   State
	ErrorCode, ErrorMessage string
	ErrorClass              int
}

// Nodes lists a group's instances.
func (c *Client) Nodes(ctx context.Context, group string) (instances []Instance, err error) {
	reply, err := c.call(ctx, "NodeGroupNodes", message{}.text(1, group))
	for _, m := range reply.list(1) {
		failure := m.at(2).at(2)
		instances = append(instances, Instance{
			ID: string(m.at(1)), State: State(m.at(2).integerAt(1)),
			ErrorCode: string(failure.at(1)), ErrorMessage: string(failure.at(2)), ErrorClass: int(failure.integerAt(3)),
		})
	}
	return instances, err
}

// TemplateNodeInfo fails if the field of the client's release is missing, where the autoscaler would silently go without.
func (c *Client) TemplateNodeInfo(ctx context.Context, group string) (*corev1.Node, error) {
	reply, err := c.call(ctx, "NodeGroupTemplateNodeInfo", message{}.text(1, group))
	if err != nil {
		return nil, err
	}
	data := reply.at(2)
	if c.old {
		data = reply.at(1)
	}
	if len(data) == 0 {
		return nil, errors.New("the reply has no template that this release reads")
	}
	node := &corev1.Node{}
	return node, node.Unmarshal(data)
}

// Options are a group's.
type Options struct {
	Utilization, GPUUtilization  float64
	Unneeded, Unready, Provision time.Duration
	ZeroOrMax, IgnoreDaemonSets  bool
}

// Defaults are the autoscaler's own.
func Defaults() Options {
	return Options{Utilization: 0.5, GPUUtilization: 0.5, Unneeded: 10 * time.Minute, Unready: 20 * time.Minute, Provision: 15 * time.Minute}
}

// GetOptions gives zero for what the reply leaves out, as the autoscaler does.
func (c *Client) GetOptions(ctx context.Context, group string, defaults Options) (Options, error) {
	m := message{}.double(1, defaults.Utilization).double(2, defaults.GPUUtilization).flag(6, defaults.ZeroOrMax).flag(7, defaults.IgnoreDaemonSets)
	for i, d := range []time.Duration{defaults.Unneeded, defaults.Unready, defaults.Provision} {
		if c.old {
			m = m.bytes(3+protowire.Number(i), message{}.integer(1, int64(d)))
		} else {
			m = m.bytes(8+protowire.Number(i), message{}.integer(1, int64(d/time.Second)).integer(2, int64(d%time.Second)))
		}
	}
	reply, err := c.call(ctx, "NodeGroupGetOptions", message{}.text(1, group).bytes(2, m))
	m = reply.at(1)
	duration := func(i protowire.Number) time.Duration {
		if c.old {
			return time.Duration(m.at(3 + i).integerAt(1))
		}
		return time.Duration(m.at(8+i).integerAt(1))*time.Second + time.Duration(m.at(8+i).integerAt(2))
	}
	return Options{
		Utilization: m.doubleAt(1), GPUUtilization: m.doubleAt(2), ZeroOrMax: m.integerAt(6) != 0, IgnoreDaemonSets: m.integerAt(7) != 0,
		Unneeded: duration(0), Unready: duration(1), Provision: duration(2),
	}, err
}

// NodePrice asks what a Node costs.
func (c *Client) NodePrice(ctx context.Context, n *corev1.Node) (float64, error) {
	reply, err := c.call(ctx, "PricingNodePrice", message{}.bytes(1, nodeMessage(n)))
	return reply.doubleAt(1), err
}

//go:build linux

package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// supervisor calls a server's port 6443, or with no user, etcd's JSON gateway.
type supervisor struct {
	url, ca        string
	user, password string
	client         *http.Client
}

func httpClient(c *tls.Config) *http.Client {
	return &http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{TLSClientConfig: c, Proxy: http.ProxyFromEnvironment}}
}

// connect learns the server's authority, and checks it against the token's hash. The password is not tried yet.
func connect(ctx context.Context, url, user string, t token) (*supervisor, error) {
	if !strings.HasPrefix(url, "https://") {
		return nil, fmt.Errorf("only https:// URLs are supported, invalid scheme: %s", url)
	}
	s := &supervisor{url: strings.TrimSuffix(url, "/"), user: user, password: t.password}
	s.client = httpClient(&tls.Config{InsecureSkipVerify: true})
	ca, err := s.send(ctx, http.MethodGet, "/cacerts", nil)
	s.client.CloseIdleConnections()
	if err != nil {
		return nil, fmt.Errorf("failed to get CA certs: %w", err)
	}
	s.ca, s.client = string(ca), httpClient(&tls.Config{RootCAs: poolOf(string(ca))})
	if _, err := s.send(ctx, http.MethodGet, "/cacerts", nil); err != nil {
		return nil, fmt.Errorf("CA cert validation failed: %w", err)
	}
	return s, t.trusts(s.ca)
}

func (s *supervisor) send(ctx context.Context, method, path string, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if s.user != "" && path != "/cacerts" {
		req.SetBasicAuth(s.user, s.password)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return nil, errors.New(strings.TrimSpace(string(data)))
	}
	return data, err
}

func (s *supervisor) call(ctx context.Context, path string, request, response any) error {
	body, err := json.Marshal(request)
	if err == nil {
		body, err = s.send(ctx, http.MethodPost, path, body)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal(body, response)
}

// fetchBootstrap gets the authorities from a server whose critical settings are the same.
func (s *server) fetchBootstrap(ctx context.Context, url string, t token) (*supervisor, error) {
	if own := s.read("server/tls/server-ca.crt"); own != "" && t.hash == "" {
		t.hash = digest(own)
	}
	via, err := connect(ctx, url, "server", t)
	if err != nil {
		return nil, fmt.Errorf("failed to validate token: %w", err)
	}
	var theirs clusterConfig
	if err := via.call(ctx, "/v1-k3s/server-bootstrap", nil, &theirs); err != nil {
		return nil, err
	}
	for name, value := range s.critical {
		if theirs.Critical[name] != value {
			logf("warning", "critical configuration mismatched: %s", name)
			err = errors.New("critical configuration value mismatch between servers")
		}
	}
	if theirs.AgentPassword != s.agentPassword {
		// k3s lets this pass, and then refuses agents at some servers.
		report("warning", s.name+" has another agent-token than "+url)
	}
	if err != nil {
		return nil, err
	}
	for name, content := range theirs.Files {
		err = errors.Join(err, write(s.tls(name), content, 0o600))
	}
	return via, err
}

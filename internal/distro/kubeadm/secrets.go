package kubeadm

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sync"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/pki"
	"slipway.dev/slipway/internal/survey"
)

// secrets gets the cluster's ID and keys when a step first needs them. They are never part of a
// plan or a survey, and never on the workstation's disk.
type secrets struct {
	name  string
	state *state

	mu     sync.Mutex
	loaded *founding
}

// founding is a founding record and its exact text, as every copy must be the same.
type founding struct {
	op.Founding
	text []byte
}

func (s *secrets) founding(ctx context.Context) (*founding, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loaded != nil {
		return s.loaded, nil
	}
	var err error
	running := s.state.survey.First(func(m *survey.Machine) bool { return m.Facts.EtcdData && m.Facts.Member.Joined })
	holder := s.state.survey.First(func(m *survey.Machine) bool { return m.Facts.Founding != nil })
	switch {
	case running != nil:
		// The files, and not the record, since the user may have rotated the keys.
		s.loaded, err = readKeys(ctx, running)
	case holder != nil:
		s.loaded, err = readRecord(ctx, holder)
	case !s.state.founded:
		s.loaded, err = newRecord(s.name, s.state.controlPlanes)
	default:
		err = errors.New("no control plane that has the cluster's keys can be reached")
	}
	return s.loaded, err
}

func (s *secrets) keys(ctx context.Context) (pki.Keys, error) {
	f, err := s.founding(ctx)
	if err != nil {
		return nil, err
	}
	return f.Keys, nil
}

func newRecord(name string, controlPlanes []*survey.Machine) (*founding, error) {
	keys, err := pki.NewKeys()
	if err != nil {
		return nil, err
	}
	id := make([]byte, 16)
	if _, err := rand.Read(id); err != nil {
		return nil, err
	}
	f := &founding{Founding: op.Founding{Version: op.FoundingVersion, Cluster: name, ID: hex.EncodeToString(id), Keys: keys}}
	for _, m := range controlPlanes {
		f.Founders = append(f.Founders, op.Founder{Name: m.Name, Address: m.Place.NodeIPs[0], Identity: m.Identity()})
	}
	f.text, err = json.MarshalIndent(f.Founding, "", "  ")
	return f, err
}

func readRecord(ctx context.Context, m *survey.Machine) (*founding, error) {
	files, err := op.Ask(ctx, m.Link, op.Read{Paths: []string{op.FoundingFile}})
	if err != nil {
		return nil, fmt.Errorf("read the founding record from %s: %w", m.Name, err)
	}
	f := &founding{text: files[op.FoundingFile]}
	if err := op.Decode(op.FoundingFile, f.text, op.FoundingVersion, &f.Founding); err != nil {
		return nil, err
	}
	return f, nil
}

func readKeys(ctx context.Context, m *survey.Machine) (*founding, error) {
	var paths []string
	for _, name := range pki.Files() {
		paths = append(paths, path.Join(op.PKIDir, name))
	}
	files, err := op.Ask(ctx, m.Link, op.Read{Paths: paths})
	if err != nil {
		return nil, fmt.Errorf("read the cluster's keys from %s: %w", m.Name, err)
	}
	f := &founding{Founding: op.Founding{ID: m.Facts.Member.ClusterID, Keys: pki.Keys{}}}
	for i, name := range pki.Files() {
		f.Keys[name] = string(files[paths[i]])
	}
	return f, nil
}

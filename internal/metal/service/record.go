package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/spec"
)

const recordVersion = 1

func recordPath(dir, name string) string { return filepath.Join(dir, "machines", name+".json") }

// ReadRecord gives what the service in dir has kept of a machine. That of other hardware under the
// same name doesn't count.
func ReadRecord(dir string, m spec.Machine) (control.Record, error) {
	path := recordPath(dir, m.Name)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return control.Record{}, nil
	}
	if err != nil {
		return control.Record{}, err
	}
	var rec control.Record
	switch err := json.Unmarshal(data, &rec); {
	case rec.Version > recordVersion:
		return control.Record{}, fmt.Errorf("%s is of version %d, from a newer Slipway; use that one", path, rec.Version)
	case err != nil || rec.Version < 1:
		return control.Record{}, fmt.Errorf("%s is damaged; delete it, and Slipway will ask the machine instead", path)
	case rec.MAC != m.MAC.String():
		return control.Record{}, nil
	}
	return rec, nil
}

// keep changes a machine's record, and returns once that would survive a power cut.
func (s *Service) keep(m *machine, change func(*control.Record)) error {
	var rec control.Record
	s.locked(func() { rec = m.record })
	before := rec.Stage
	if change(&rec); rec.Stage != before {
		rec.Since = time.Now()
	}
	rec.Version, rec.MAC = recordVersion, m.MAC.String()
	data, err := json.MarshalIndent(rec, "", "  ")
	if err == nil {
		err = writeDurably(recordPath(s.Dir, m.Name), append(data, '\n'), os.Rename)
	}
	if err != nil {
		return fmt.Errorf("keep the record of %s: %w", m.Name, err)
	}
	s.locked(func() { m.record = rec })
	return nil
}

// writeDurably gives a whole, private file its name with place, which is os.Rename or os.Link.
func writeDurably(path string, data []byte, place func(from, to string) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, ".new")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }()
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := place(f.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

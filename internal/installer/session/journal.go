package session

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"slipway.dev/slipway/internal/installer/wire"
)

// journal is what must hold for a whole boot.
type journal struct {
	path  string
	Token string
	// Outcomes has every intent that was ever started.
	Outcomes map[string]wire.Outcome
	// Running is the intent whose job has not returned.
	Running string
}

func openJournal(path string) (*journal, error) {
	j := &journal{path: path, Token: rand.Text(), Outcomes: map[string]wire.Outcome{}}
	if path == "" {
		return j, nil
	}
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return j, j.save()
	case err == nil:
		err = json.Unmarshal(data, j)
	}
	if err != nil {
		return nil, fmt.Errorf("read the journal %s: %w; reboot the machine", path, err)
	}
	return j, nil
}

// start records the outcome that stands if end is never reached.
func (j *journal) start(intent string) error {
	j.Running = intent
	j.Outcomes[intent] = wire.Outcome{Intent: intent, Error: "the installer crashed during the install; the machine's console and syslog have the cause"}
	return j.save()
}

func (j *journal) end(outcome wire.Outcome) error {
	j.Running = ""
	j.Outcomes[outcome.Intent] = outcome
	return j.save()
}

func (j *journal) save() error {
	if j.path == "" {
		return nil
	}
	data, err := json.Marshal(j)
	if err == nil {
		err = os.WriteFile(j.path+".new", data, 0o600)
	}
	if err == nil {
		err = os.Rename(j.path+".new", j.path)
	}
	if err != nil {
		return fmt.Errorf("write the journal: %w", err)
	}
	return nil
}

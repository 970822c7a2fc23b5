package ui

import (
	"cmp"
	"fmt"
	"time"
)

// Journal shows lines that belong to no run, and files them in their machines' logs. It drops
// lines rather than hold up its caller.
type Journal struct {
	lines chan journalLine
	quit  chan struct{}
	ended chan struct{}
}

type journalLine struct {
	at            time.Time
	machine, text string
}

// Journal starts a journal whose logs are in dir.
func (t *Terminal) Journal(dir string) (*Journal, error) {
	logs, err := newMachineLogs(dir, time.Now())
	if err != nil {
		return nil, err
	}
	j := &Journal{lines: make(chan journalLine, 4096), quit: make(chan struct{}), ended: make(chan struct{})}
	write := func(l journalLine) {
		t.Note("%s %s: %s", l.at.Format(time.TimeOnly), cmp.Or(l.machine, "service"), l.text)
		// Lines about nobody come from strangers, who must not be able to fill the disk.
		if l.machine != "" {
			_ = appendFile(logs.path(l.machine), fmt.Sprintf("%s %s\n", l.at.UTC().Format(logTime), oneLine(l.text))) // the terminal has it
		}
	}
	go func() {
		defer close(j.ended)
		for {
			select {
			case l := <-j.lines:
				write(l)
			case <-j.quit:
				for range len(j.lines) {
					write(<-j.lines)
				}
				return
			}
		}
	}()
	return j, nil
}

// Line adds a line about a machine, or about none.
func (j *Journal) Line(machine, text string) {
	select {
	case j.lines <- journalLine{time.Now(), machine, text}:
	default:
	}
}

// Close writes what is left.
func (j *Journal) Close() {
	close(j.quit)
	<-j.ended
}

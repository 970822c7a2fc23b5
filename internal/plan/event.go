package plan

import (
	"errors"
	"time"
)

// Event is one thing that happened in a run. Its JSON form is a public format.
type Event struct {
	Time    time.Time `json:"time"`
	Type    EventType `json:"type"`
	Step    ID        `json:"step,omitempty"`
	Machine string    `json:"machine,omitempty"`
	Title   string    `json:"title,omitempty"`
	// Message is what a step waits for, a line of its log, or the cause of its failure.
	Message string `json:"message,omitempty"`
	// Bytes and Total measure a transfer. Total is 0 if unknown.
	Bytes int64 `json:"bytes,omitempty"`
	Total int64 `json:"total,omitempty"`
	// Seconds is how long a finished or failed step took.
	Seconds float64 `json:"seconds,omitempty"`
	// Log and Fix come with a failure.
	Log []string `json:"log,omitempty"`
	Fix string   `json:"fix,omitempty"`
}

// EventType is the kind of an Event.
type EventType string

// The kinds of event. Every step ends with one of Finished, Failed and Skipped.
const (
	Started  EventType = "started"
	Waiting  EventType = "waiting"
	Progress EventType = "progress"
	Logged   EventType = "log"
	Finished EventType = "finished"
	Failed   EventType = "failed"
	Skipped  EventType = "skipped"
)

// Reporter is how a running step says what it is doing. The zero value discards everything.
type Reporter struct {
	step Step
	emit func(Event)
}

// Waiting says what the step is waiting for.
func (r Reporter) Waiting(what string) { r.send(Event{Type: Waiting, Message: what}) }

// Progress says how far a transfer is.
func (r Reporter) Progress(done, total int64) {
	r.send(Event{Type: Progress, Bytes: done, Total: total})
}

// Log adds a line to the machine's log.
func (r Reporter) Log(line string) { r.send(Event{Type: Logged, Message: line}) }

func (r Reporter) send(e Event) {
	if r.emit == nil {
		return
	}
	e.Time, e.Step, e.Machine, e.Title = time.Now(), r.step.ID, r.step.Machine, r.step.Title
	r.emit(e)
}

// Failure is an error with what an operator needs to act on it.
type Failure struct {
	Err error
	// Log holds the lines that most likely explain Err.
	Log []string
	// Fix is the next thing to try.
	Fix string
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

func failedEvent(err error, took time.Duration) Event {
	e := Event{Type: Failed, Message: err.Error(), Seconds: took.Seconds()}
	if f, ok := errors.AsType[*Failure](err); ok {
		e.Log, e.Fix = f.Log, f.Fix
	}
	return e
}

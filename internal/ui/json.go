package ui

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"slipway.dev/slipway/internal/plan"
)

const progressEvery = time.Second

// jsonQueue picks the events that scripts get, and holds them until they can be written.
type jsonQueue struct {
	lastProgress map[plan.ID]time.Time
	queued       []plan.Event
}

func (q *jsonQueue) event(s *stepState, e plan.Event) {
	switch e.Type {
	case plan.Logged:
		return
	case plan.Progress:
		whole := e.Total > 0 && e.Bytes >= e.Total
		if !whole && e.Time.Sub(q.lastProgress[e.Step]) < progressEvery {
			return
		}
		q.lastProgress[e.Step] = e.Time
	case plan.Finished:
		e.Bytes = s.transferred() // the last progress event may have been dropped
	}
	q.queued = append(q.queued, e)
}

func (q *jsonQueue) take() []plan.Event {
	events := q.queued
	q.queued = nil
	return events
}

func writeJSONLines[T any](w io.Writer, values ...T) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	for _, v := range values {
		if err := enc.Encode(v); err != nil {
			return fmt.Errorf("write events: %w", err)
		}
	}
	return nil
}

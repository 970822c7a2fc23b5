package spec

import (
	"fmt"
	"strings"
)

// Problem is one mistake in a cluster file, or one warning about it.
type Problem struct {
	File string `json:"file"`
	// Line and Column count from 1. They are 0 where they aren't known.
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// Field is a path such as machines[2].address, or empty for the file as a whole.
	Field string `json:"field,omitempty"`
	// Message stands alone: it names the field too.
	Message string `json:"message"`
}

// String gives the problem in the form that editors can jump to.
func (p Problem) String() string {
	switch {
	case p.Line == 0:
		return fmt.Sprintf("%s: %s", p.File, p.Message)
	case p.Column == 0:
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
	}
	return fmt.Sprintf("%s:%d:%d: %s", p.File, p.Line, p.Column, p.Message)
}

// Errors is all that is wrong with a cluster file, in the order of the file.
type Errors []Problem

// Error gives one problem a line.
func (e Errors) Error() string {
	lines := make([]string, len(e))
	for i, p := range e {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

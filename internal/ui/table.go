package ui

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// WriteTable prints aligned columns. The header may be empty, and rows may differ in length.
func WriteTable(w io.Writer, header []string, rows [][]string) {
	if len(header) > 0 {
		rows = append([][]string{header}, rows...)
	}
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(oneLine(cell)))
		}
	}
	for n, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			b.WriteString(padRight(oneLine(cell), widths[i]+2))
		}
		line := strings.TrimRight(b.String(), " ")
		if n == 0 && len(header) > 0 {
			line = paletteFor(w).bold(line)
		}
		fmt.Fprintln(w, line)
	}
}

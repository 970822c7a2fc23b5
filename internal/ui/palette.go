package ui

import (
	"io"
	"os"

	"github.com/charmbracelet/x/ansi"
)

// palette uses only the basic colours, which follow the user's theme, so the terminal need not be
// asked for its background. The zero value adds no colour.
type palette struct{ on bool }

func paletteFor(w io.Writer) palette {
	f, ok := w.(*os.File)
	return palette{on: ok && takesEscapes(f) && os.Getenv("NO_COLOR") == ""}
}

func (p palette) bold(s string) string   { return p.styled(ansi.Style{}.Bold(), s) }
func (p palette) faint(s string) string  { return p.styled(ansi.Style{}.Faint(), s) }
func (p palette) red(s string) string    { return p.coloured(ansi.Red, s) }
func (p palette) green(s string) string  { return p.coloured(ansi.Green, s) }
func (p palette) yellow(s string) string { return p.coloured(ansi.Yellow, s) }
func (p palette) cyan(s string) string   { return p.coloured(ansi.Cyan, s) }

func (p palette) coloured(c ansi.BasicColor, s string) string {
	return p.styled(ansi.Style{}.ForegroundColor(c), s)
}

func (p palette) styled(style ansi.Style, s string) string {
	if !p.on || s == "" {
		return s
	}
	return style.Styled(s)
}

package cluster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"slipway.dev/slipway/internal/distro/host"
	"slipway.dev/slipway/internal/distro/kubeadm"
	"slipway.dev/slipway/internal/plan"
	"slipway.dev/slipway/internal/preflight"
	"slipway.dev/slipway/internal/spec"
	"slipway.dev/slipway/internal/ui"
)

// Init writes a new cluster file, and never over an existing one.
func Init(e Env, name string) error {
	text, err := spec.Template(name, host.SuggestedVersion)
	if err != nil {
		return err
	}
	f, err := os.OpenFile(e.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and was left as it is; name another file with -f", e.File)
	}
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	e.Terminal.Note("Wrote %s. Put your machines in it, then run: slipway apply -f %[1]s", e.File)
	return nil
}

// Validate checks the cluster file. It needs no network and no secret's value.
func Validate(e Env) error {
	result := struct {
		Valid    bool           `json:"valid"`
		Errors   spec.Errors    `json:"errors"`
		Warnings []plan.Finding `json:"warnings"`
	}{Errors: spec.Errors{}, Warnings: []plan.Finding{}}

	c, err := spec.Load(e.File)
	if err != nil {
		if !e.JSON {
			return err
		}
		if !errors.As(err, &result.Errors) {
			result.Errors = spec.Errors{{File: e.File, Message: err.Error()}}
		}
		return errors.Join(e.writeJSON(result), ErrReported)
	}
	result.Valid, result.Warnings = true, append(result.Warnings, preflight.File(c)...)
	if e.JSON {
		return e.writeJSON(result)
	}
	ui.WriteFindings(e.Progress, result.Warnings)
	_, err = fmt.Fprintf(e.Out, "%s is valid: the cluster %s, with %s and %s.\n", e.File, c.Name,
		count(len(c.ControlPlanes()), "control plane"), count(len(c.Workers()), "worker"))
	return err
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Render writes the files that a new cluster would get into dir. It deletes nothing there.
func Render(e Env, dir string) error {
	c, err := spec.Load(e.File)
	if err != nil {
		return err
	}
	var written int
	err = kubeadm.Render(c, func(name string, content []byte) error {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		written++
		return os.WriteFile(path, content, 0o644)
	})
	if err == nil {
		e.Terminal.Note("Wrote %s to %s.", count(written, "file"), dir)
	}
	return err
}

package supply

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"slipway.dev/slipway/internal/artifact"
	"slipway.dev/slipway/internal/installer/build"
	"slipway.dev/slipway/internal/metal/control"
	"slipway.dev/slipway/internal/spec"
)

const originVersion = 1

// Origin is what an installer is built from: package files, or else a system's root.
type Origin struct {
	Version  int      `json:"version"`
	Packages []string `json:"packages,omitempty"`
	Root     string   `json:"root,omitempty"`
}

func originPath(dir string) string { return dir + ".origin.json" }

// readOrigin gives what the last build in dir used, if all of that is still there.
func readOrigin(dir string) (from Origin, ok bool) {
	data, err := os.ReadFile(originPath(dir))
	if err != nil || json.Unmarshal(data, &from) != nil || from.Version != originVersion {
		return from, false
	}
	for _, path := range from.Packages {
		if _, err := os.Stat(path); err != nil {
			return from, false
		}
	}
	return from, true
}

// Gather downloads what a new build needs.
func (s Supply) Gather(ctx context.Context, arch spec.Arch, r control.Reporter) (from Origin, err error) {
	for _, d := range s.Choice.Packages {
		path, err := s.download(ctx, d, arch, r)
		if err != nil {
			return from, err
		}
		from.Packages = append(from.Packages, path)
	}
	if len(from.Packages) > 0 {
		return from, nil
	}

	switch lacks := build.SystemHas("/", string(arch)); {
	case s.Choice.Source == spec.FromSystem && lacks != nil:
		return from, fmt.Errorf("the installer can't be built from this system: %w", lacks)
	case s.Choice.Source == spec.FromSystem, s.Choice.Source == "" && lacks == nil && s.Cache.Mirror == "":
		return Origin{Root: "/"}, nil
	}
	r.Waiting("Debian's list of packages")
	sources, err := build.Debian(ctx, s.Cache, string(arch))
	if err != nil {
		return from, fmt.Errorf("find Debian's kernel and iPXE: %w; boot.installer.packages takes files of your own", err)
	}
	for _, source := range sources {
		path, err := s.get(ctx, source, r)
		if err != nil {
			return from, err
		}
		from.Packages = append(from.Packages, path)
	}
	return from, nil
}

// Build makes an installer in dir or, if that is empty, where apply looks for it.
func (s Supply) Build(ctx context.Context, arch spec.Arch, from Origin, dir string, r control.Reporter) (*build.Installer, error) {
	node, err := artifact.NodeProgram(string(arch))
	if err != nil {
		return nil, err
	}
	cached := dir == ""
	if cached {
		dir = s.Dir(arch)
	}
	r.Progress(0, 0)
	r.Waiting("the build")
	have, err := build.Build(ctx, build.Inputs{Arch: string(arch), Node: node.Path, Packages: from.Packages, Root: from.Root}, dir, r.Log)
	if err != nil || !cached {
		return have, err
	}
	from.Version = originVersion
	data, err := json.Marshal(from)
	if err != nil {
		return nil, err
	}
	return have, os.WriteFile(originPath(dir), data, 0o644)
}

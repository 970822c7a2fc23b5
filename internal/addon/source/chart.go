package source

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// Chart is a chart that has been read and found installable.
type Chart struct {
	Name, Version string
	// place is where it came from, for messages.
	place  string
	folder bool
	files  []*common.File
}

// ReadChart reads a folder or a .tgz. Its error is a [spec.Errors].
func ReadChart(path string) (*Chart, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fileProblem(path, err)
	}
	c := &Chart{place: path, folder: info.IsDir()}
	return c.take(loader.Load(path))
}

// EmbeddedChart reads a chart that has Chart.yaml at its root.
func EmbeddedChart(root fs.FS) (*Chart, error) {
	c := &Chart{place: "Slipway's own chart"}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		c.files = append(c.files, &common.File{Name: name, Data: data})
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.take(c.Load())
}

func unpackChart(place string, data []byte) (*Chart, error) {
	return (&Chart{place: place}).take(loader.LoadArchive(bytes.NewReader(data)))
}

func (c *Chart) take(loaded *chart.Chart, err error) (*Chart, error) {
	if err == nil {
		err = installable(loaded)
	}
	if err != nil {
		return nil, c.Locate(err)
	}
	c.Name, c.Version, c.files = loaded.Name(), loaded.Metadata.Version, loaded.Raw
	slices.SortFunc(c.files, func(a, b *common.File) int { return strings.Compare(a.Name, b.Name) })
	return c, nil
}

func installable(c *chart.Chart) error {
	if c.Metadata.Type == "library" {
		return errors.New("it is a library chart, which can't be installed")
	}
	for _, d := range c.Metadata.Dependencies {
		if !slices.ContainsFunc(c.Dependencies(), func(has *chart.Chart) bool { return has.Name() == d.Name }) {
			return fmt.Errorf("its dependency %s is not in charts/; run helm dependency build, or put it there", d.Name)
		}
	}
	return nil
}

// Load gives a fresh copy, as Helm changes a chart that it templates.
func (c *Chart) Load() (*chart.Chart, error) {
	files := make([]*archive.BufferedFile, len(c.files))
	for i, f := range c.files {
		files[i] = &archive.BufferedFile{Name: f.Name, ModTime: f.ModTime, Data: f.Data}
	}
	return loader.LoadFiles(files)
}

// Digest depends only on the files' names and content.
func (c *Chart) Digest() string {
	hash := sha256.New()
	for _, f := range c.files {
		fmt.Fprintf(hash, "%q %x\n", f.Name, sha256.Sum256(f.Data))
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

var (
	inTemplate = regexp.MustCompile(`[^\s(/]+/((?:charts/[^/\s]+/)*templates/[^\s:)]+)(?::(\d+))?`)
	inYAML     = regexp.MustCompile(`^cannot load (\w+\.yaml):(?:.*\bline (\d+):)?`)
)

// Locate makes a [spec.Errors] of one of Helm's errors, with the file and line that it names.
func (c *Chart) Locate(err error) error {
	message := strings.Join(strings.Fields(err.Error()), " ")
	for _, form := range []*regexp.Regexp{inYAML, inTemplate} {
		if found := form.FindStringSubmatch(message); found != nil && c.folder {
			line, _ := strconv.Atoi(found[2])
			return problem(filepath.Join(c.place, found[1]), line, "%s", message)
		}
	}
	return problem(c.place, 0, "%s", message)
}

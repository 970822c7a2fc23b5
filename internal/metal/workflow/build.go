package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"slipway.dev/slipway/internal/mac"
)

// builder goes through a document, and gathers every problem on the way.
type builder struct {
	fileName string
	machine  Machine
	workflow Workflow
	problems []error
	// leftBy is the action that ends the installer, once there has been one.
	leftBy         string
	skippedNetplan bool
}

// place is the part of the document that a message is about.
type place struct {
	*builder
	prefix string
}

func (p place) refuse(format string, args ...any) {
	p.problems = append(p.problems, fmt.Errorf("%s: %s%s", p.fileName, p.prefix, fmt.Sprintf(format, args...)))
}

func (p place) warn(format string, args ...any) {
	p.workflow.Warnings = append(p.workflow.Warnings, p.fileName+": "+p.prefix+fmt.Sprintf(format, args...))
}

func (p place) refuseUnknown(fields unknownFields) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !strings.HasPrefix(name, "x-") { // the customary home of YAML anchors
			p.refuse("unknown field %q", name)
		}
	}
}

func (p place) seconds(name, text string) time.Duration {
	n, err := strconv.ParseUint(cmp.Or(text, "0"), 10, 32)
	if err != nil {
		p.refuse("%s is %q, and must be a whole number of seconds", name, text)
	}
	return time.Duration(n) * time.Second
}

// label names a task or action, by its position if it has no name.
func label(kind, name string, i int) string {
	if name == "" {
		return fmt.Sprintf("%s %d", kind, i+1)
	}
	return fmt.Sprintf("%s %q", kind, name)
}

func (b *builder) build(doc document) {
	top := place{b, ""}
	top.refuseUnknown(doc.Unknown)
	b.workflow.Timeout = top.seconds("global_timeout", doc.GlobalTimeout)
	for i, t := range doc.Tasks {
		inTask := place{b, label("task", t.Name, i) + ": "}
		inTask.refuseUnknown(t.Unknown)
		if !b.isThisMachine(t.Worker) {
			inTask.refuse("its worker %q is not the machine that is installed; use \"{{ .device_1 }}\"", t.Worker)
		}
		if len(doc.Tasks) == 1 {
			inTask.prefix = ""
		}
		for i, a := range t.Actions {
			s := newStep(place{b, inTask.prefix + label("action", a.Name, i) + ": "}, a, t.Environment)
			if a.Name != "" && slices.ContainsFunc(t.Actions[:i], func(other action) bool { return other.Name == a.Name }) {
				s.refuse("an earlier action has the same name")
			}
			s.build()
		}
	}
	if b.skippedNetplan {
		b.keepNetworkOn()
	}
	if len(b.workflow.Actions) == 0 && len(b.problems) == 0 {
		top.refuse("it has no action that writes to the disk, under tasks[].actions")
	}
}

func (b *builder) isThisMachine(worker string) bool {
	addr, err := mac.Parse(worker)
	return worker == "" || err == nil && addr == b.machine.MAC || worker == b.machine.Name || worker == b.machine.Values["device_1"]
}

var builtIn = map[string]func(*step){
	"image2disk":   (*step).image2disk,
	"qemuimg2disk": (*step).qemuimg2disk,
	"oci2disk":     (*step).oci2disk,
	"archive2disk": (*step).archive2disk,
	"writefile":    (*step).writefile,
	"cexec":        (*step).cexec,
	"kexec":        (*step).kexec,
	"reboot":       (*step).reboot,
	"waitdaemon":   (*step).waitdaemon,
}

// programOf gives an image's last path element, without tag or digest.
func programOf(image string) string {
	image, _, _ = strings.Cut(strings.TrimSpace(image), "@")
	program, _, _ := strings.Cut(path.Base(image), ":")
	return program
}

func (s *step) build() {
	s.refuseUnknown(s.Unknown)
	s.timeout = s.seconds("timeout", s.Timeout)
	if s.leftBy != "" {
		s.refuse("it would never run, as %q before it ends the installer; make that the last action", s.leftBy)
	}
	program := programOf(s.Image)
	translate, ok := builtIn[program]
	if !ok {
		s.refuse("image %q is not built in, and the installer runs no containers; there are %s",
			s.Image, strings.Join(slices.Sorted(maps.Keys(builtIn)), ", "))
		return
	}
	if len(s.Command) > 0 && program != "waitdaemon" {
		s.refuse("the built-in %s takes no command; use its variables", program)
	}
	if len(s.OnTimeout)+len(s.OnFailure) > 0 {
		s.warn("on-timeout and on-failure are never run, as in Tinkerbell")
	}
	translate(s)
	s.warnOfUnused()
}

package redfishsim_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"slipway.dev/slipway/internal/bmc/redfishsim"
)

type machine struct {
	mu    sync.Mutex
	on    bool
	boots []redfishsim.Boot
}

func (m *machine) On() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.on
}

func (m *machine) SetPower(on bool, boot redfishsim.Boot) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.on = on; on {
		m.boots = append(m.boots, boot)
	}
	return nil
}

func (m *machine) wantBoots(t *testing.T, want ...redfishsim.Boot) {
	t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if diff := cmp.Diff(want, m.boots); diff != "" {
		t.Errorf("boots (-want +got):\n%s", diff)
	}
}

// The DMTF's own client is the check that the simulator speaks Redfish, and not only our dialect.
func TestRedfishtool(t *testing.T) {
	if _, err := exec.LookPath("redfishtool"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skip("needs redfishtool")
	}
	const image = "http://192.0.2.1/a.iso"
	m := &machine{}
	server := httptest.NewServer(redfishsim.New(m, redfishsim.Options{Username: "admin", Password: "secret"}))
	defer server.Close()

	for _, step := range []struct {
		args, want string
		fails      bool
	}{
		{args: "Systems list", want: `"@odata.id": "/redfish/v1/Systems/1"`},
		{args: "-p wrong Systems list", want: "401", fails: true},
		{args: "-A Session Systems -1 setBootOverride Once Pxe", want: `"BootSourceOverrideTarget": "Pxe"`},
		{args: "Systems -1 reset On"},
		{args: "Systems -1 get", want: `"PowerState": "On"`},
		{args: "Systems -1 reset On", want: "409", fails: true},
		{args: fmt.Sprintf(`raw POST /redfish/v1/Systems/1/VirtualMedia/CD1/Actions/VirtualMedia.InsertMedia -d {"Image":%q}`, image)},
		{args: "Systems -1 reset ForceRestart"},
		{args: "Systems -1 reset ForceOff"},
		{args: "SessionService Sessions", want: `"Members@odata.count": 0`},
	} {
		args := strings.Fields("-n -S Never -u admin -p secret -r " + server.Listener.Addr().String() + " " + step.args)
		out, err := exec.CommandContext(t.Context(), "redfishtool", args...).CombinedOutput()
		if (err != nil) != step.fails || !strings.Contains(string(out), step.want) {
			t.Fatalf("redfishtool %s: %v; want %q in:\n%s", step.args, err, step.want, out)
		}
	}
	m.wantBoots(t, redfishsim.Boot{Target: "Pxe"}, redfishsim.Boot{Media: image})
	if m.On() {
		t.Error("the machine is still on")
	}
}

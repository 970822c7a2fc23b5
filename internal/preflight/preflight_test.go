package preflight

import (
	"net/netip"
	"testing"
	"time"

	"slipway.dev/slipway/internal/op"
	"slipway.dev/slipway/internal/survey"
	"slipway.dev/slipway/internal/survey/surveytest"
)

const four = "cp1 cp2 cp3 w1"

type fleet = surveytest.Fleet

func expect(t *testing.T, f *fleet, s *survey.Survey, want string) {
	t.Helper()
	findings := Check(f.Cluster, s, f.Replace)
	if got := surveytest.Checks(findings); got != want {
		t.Errorf("got %q, want %q\n%+v", got, want, findings)
	}
}

func route(to string, direct bool) func(*op.Facts) {
	return func(f *op.Facts) { f.Routes = append(f.Routes, surveytest.Route(to, "ens3", direct)) }
}

func cgroupV1(f *op.Facts) {
	f.Cgroups = op.Cgroups{Version: 1, Controllers: append(f.Cgroups.Controllers, "cpuacct", "devices", "freezer")}
}

func routed(f *op.Facts) { f.Routes = f.Routes[:1] }

func TestOneNewMachine(t *testing.T) {
	const v135 = `kubernetes: {version: "1.35.0"}`
	for name, c := range map[string]struct {
		yaml, on string
		change   func(*op.Facts)
		want     string
	}{
		"same host name":             {"", "w1", func(f *op.Facts) { f.Hostname = "CP1" }, "error:w1:hostname"},
		"same machine ID":            {"", "w1", func(f *op.Facts) { f.MachineID = "id-cp1" }, "error:w1:machine-id"},
		"no machine ID":              {"", "w1", func(f *op.Facts) { f.MachineID = "" }, "error:w1:machine-id"},
		"small control plane":        {"", "cp2", func(f *op.Facts) { f.Memory, f.FreeDisk, f.CPUs = 1<<30, 3<<30, 1 }, "error:cp2:disk error:cp2:memory warning:cp2:cpu"},
		"enough for a worker":        {"", "w1", func(f *op.Facts) { f.Memory, f.FreeDisk, f.CPUs = 1<<30, 3<<30, 1 }, ""},
		"small worker":               {"", "w1", func(f *op.Facts) { f.Memory, f.FreeDisk = 256<<20, 1<<30 }, "error:w1:disk error:w1:memory"},
		"no cgroups":                 {"", "w1", func(f *op.Facts) { f.Cgroups = op.Cgroups{} }, "error:w1:cgroups"},
		"v2 without memory":          {"", "w1", func(f *op.Facts) { f.Cgroups.Controllers = []string{"cpu", "cpuset", "pids"} }, "error:w1:cgroups"},
		"v1":                         {"", "w1", cgroupV1, ""},
		"v1 without freezer":         {"", "w1", func(f *op.Facts) { f.Cgroups.Version = 1 }, "error:w1:cgroups"},
		"v1 on 1.35":                 {v135, "w1", cgroupV1, "error:w1:cgroups"},
		"v1 on 1.35, allowed":        {v135 + "\nkubelet: {config: {failCgroupV1: false}}", "w1", cgroupV1, ""},
		"port in use":                {"", "cp1", func(f *op.Facts) { f.Listeners = []op.Listener{{Port: 6443}} }, "error:cp1:port-in-use"},
		"network in the pod range":   {"", "w1", route("10.244.3.0/24", true), "error:w1:overlap"},
		"route in the Service one":   {"", "w1", route("10.100.0.0/16", false), "error:w1:overlap"},
		"wide route":                 {"", "w1", route("10.0.0.0/8", false), "warning:w1:overlap"},
		"wide network":               {"", "w1", route("10.0.0.0/8", true), "error:w1:overlap"},
		"a VPN's default route":      {"", "w1", route("0.0.0.0/1", false), ""},
		"worker off the segment":     {"", "w1", routed, "error:w1:segment"},
		"that, with cni none":        {"network: {cni: none}", "w1", routed, ""},
		"API address off segment":    {"network: {cni: none}", "cp2", routed, "error:cp2:api-address"},
		"that, with vip none":        {"endpoint: {address: 192.0.2.100, vip: none}\nnetwork: {cni: none}", "cp2", routed, ""},
		"no such interface":          {"endpoint: {address: 192.0.2.100, vip: {interface: ens3}}", "cp2", func(f *op.Facts) { f.Interfaces[0].Name = "eth0" }, "error:cp2:api-address"},
		"node address missing":       {"", "cp1", func(f *op.Facts) { f.Interfaces = nil }, "error:cp1:address"},
		"DHCP":                       {"", "w1", func(f *op.Facts) { f.Interfaces[0].Addresses[0].Leased = true }, "warning:w1:dhcp"},
		"other Kubernetes":           {"", "w1", func(f *op.Facts) { f.Foreign = []string{op.KubeletUnit, op.ContainerdUnit} }, "error:w1:other-kubernetes"},
		"other containerd":           {"", "w1", func(f *op.Facts) { f.Foreign = []string{op.ContainerdUnit} }, "error:w1:other-runtime"},
		"other cluster":              {"", "w1", func(f *op.Facts) { f.Member.Cluster = "work" }, "error:w1:other-cluster"},
		"renamed before it has keys": {"", "w1", func(f *op.Facts) { f.Member = op.Member{Cluster: "home", Machine: "old"} }, ""},
		"no systemd":                 {"", "w1", func(f *op.Facts) { f.Systemd = false }, "error:w1:systemd"},
		"tool to install":            {"", "w1", func(f *op.Facts) { f.MissingTools = []string{"nft"} }, ""},
		"tool and no manager":        {"", "w1", func(f *op.Facts) { f.MissingTools, f.PackageManager = []string{"nft"}, "" }, "error:w1:tools"},
		"no module":                  {"", "w1", func(f *op.Facts) { f.Modules["overlay"] = op.Absent }, "error:w1:modules"},
		"a package may bring it":     {"", "w1", func(f *op.Facts) { f.Modules["overlay"], f.MissingPackages = op.Absent, []string{"extra"} }, "warning:w1:modules"},
		"no sysctl":                  {"host: {sysctls: {vm.typo: 1}}", "w1", func(f *op.Facts) { f.Modules = nil }, "error:w1:sysctls"},
		"reset cut off":              {"", "w1", func(f *op.Facts) { f.Member.Resetting = true }, "error:w1:resetting"},
		"locked":                     {"", "cp1", func(f *op.Facts) { f.Lock = &op.Holder{} }, "warning:cp1:lock"},
		"it has the API address": {"", "w1", func(f *op.Facts) {
			f.Interfaces[0].Addresses = append(f.Interfaces[0].Addresses, op.Address{Prefix: netip.MustParsePrefix("192.0.2.100/32")})
		}, "error::api-address"},
	} {
		t.Run(name, func(t *testing.T) {
			f := surveytest.New(t, four, c.yaml)
			expect(t, f, f.Survey(), "")
			c.change(&f.M(c.on).Facts)
			expect(t, f, f.Survey(), c.want)
		})
	}
}

func TestProbesAndClocks(t *testing.T) {
	skew := func(offset, doubt time.Duration) func(*survey.Survey) {
		return func(s *survey.Survey) { s.Machines[0].Clock = survey.Clock{Offset: offset, Error: doubt} }
	}
	all := func(offset time.Duration) func(*survey.Survey) {
		return func(s *survey.Survey) {
			for _, m := range s.Machines {
				m.Clock.Offset = offset
			}
		}
	}
	for name, c := range map[string]struct {
		change func(*survey.Survey)
		want   string
	}{
		"slight skew":         {skew(time.Second/2, 0), ""},
		"some skew":           {skew(3*time.Second, 0), "warning:cp1:clock"},
		"far behind":          {skew(-time.Minute, 0), "error:cp1:clock"},
		"only a slow link":    {skew(3*time.Second, 3*time.Second), ""},
		"workstation off":     {all(time.Minute), ""},
		"workstation far off": {all(-3 * time.Hour), "error::clock"},
		"address taken":       {func(s *survey.Survey) { s.Endpoint.MAC = "52:54:00:00:00:01" }, "error::api-address"},
		"an API there":        {func(s *survey.Survey) { s.Endpoint.Kubernetes = true }, "error::api-address"},
		"port blocked":        {func(s *survey.Survey) { s.Blocked = []survey.Blocked{{From: "cp1", To: "cp2", Port: 2380}} }, "error:cp2:port-blocked"},
	} {
		t.Run(name, func(t *testing.T) {
			f := surveytest.New(t, four)
			s := f.Survey()
			c.change(s)
			expect(t, f, s, c.want)
		})
	}
}

func TestFileWarnings(t *testing.T) {
	f := surveytest.New(t, "cp1 cp2", `kubernetes: {version: "1.38.0"}`)
	expect(t, f, f.Survey(), "warning::file warning::version")
	f = surveytest.New(t, "cp1", `kubernetes: {version: "1.37.0"}`)
	expect(t, f, f.Survey(), "")
}

func TestAllFindingsComeAtOnce(t *testing.T) {
	f := surveytest.New(t, four)
	f.Down("cp1")
	f.M("cp2").Facts.Memory, f.M("cp2").Facts.Systemd = 0, false
	f.M("cp3").Facts.Interfaces, f.M("cp3").Facts.FreeDisk = nil, 0
	f.M("w1").Facts.Hostname, f.M("w1").Clock.Offset = "cp2", time.Hour
	expect(t, f, f.Survey(), "error:cp1:ssh error:cp2:memory error:cp2:systemd error:cp3:address error:cp3:disk error:w1:clock error:w1:hostname")
}

func TestUnfitMembersBlockNothing(t *testing.T) {
	f := surveytest.New(t, four).Establish()
	m := f.M("cp2")
	m.Facts.FreeDisk, m.Facts.Hostname, m.Clock.Offset = 0, "cp1", time.Minute
	route("10.244.1.0/24", true)(&m.Facts)
	f.Nodes["w1"].Status.Conditions = nil
	f.Nodes["w9"] = f.Nodes["cp1"]
	expect(t, f, f.Survey(), "warning:cp2:clock warning:w1:node warning:w9:unlisted")
}

// Package redfishsim is a Redfish BMC for one machine: power, boot override and virtual media, with
// the habits of several vendors. It shares no code with the client, so each is a check on the other.
package redfishsim

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// Machine is what the BMC switches. The BMC makes one call at a time.
type Machine interface {
	On() bool
	// SetPower switches the machine. boot counts when on is true.
	SetPower(on bool, boot Boot) error
}

// Boot is what the firmware is told at power-on.
type Boot struct {
	// Target is "Pxe", "UefiHttp", "Cd" or "Hdd", or empty for the machine's own boot order.
	Target string
	// Media is the URL of the image in the virtual CD drive, if any.
	Media string
}

// Options say who may log in, and whose BMC to imitate.
type Options struct {
	Username, Password string
	Vendor             Vendor
}

const root = "/redfish/v1"

type bmc struct {
	options Options
	model
	machine Machine
	mux     *http.ServeMux

	mu        sync.Mutex
	sessions  map[string]string // tokens, by ID
	logins    int
	version   int // of the system, for its ETag
	override  override
	images    map[string]string // by slot
	firstBoot firstBoot
	job       *job
}

// New gives the BMC of m. It panics if the vendor is not one of Vendors.
func New(m Machine, o Options) http.Handler {
	model, ok := models[o.Vendor]
	if !ok {
		panic(fmt.Sprintf("redfishsim: unknown vendor %q", o.Vendor))
	}
	b := &bmc{
		options: o, model: model, machine: m, mux: http.NewServeMux(),
		sessions: map[string]string{}, images: map[string]string{},
		override: override{Enabled: "Disabled", Target: "None"},
	}
	b.routeService()
	b.routeSessions()
	b.routeSystem()
	b.routeMedia()
	b.routeJobs()
	b.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, http.StatusNotFound, "Base.1.8.ResourceMissingAtURI", "The resource at the URI %s was not found.", r.URL.Path)
	})
	return b
}

func (b *bmc) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	r = r.Clone(r.Context())
	if r.URL.Path != "/" {
		r.URL.Path = strings.TrimSuffix(r.URL.Path, "/")
	}
	if !public(r) && !b.authenticated(r) {
		w.Header().Set("WWW-Authenticate", `Basic realm="Redfish"`)
		refuseLogin(w)
		return
	}
	b.mux.ServeHTTP(w, r)
}

func (b *bmc) systemPath() string  { return root + "/Systems/" + b.systemID }
func (b *bmc) managerPath() string { return root + "/Managers/" + b.managerID }

// routeService serves the resources that never change.
func (b *bmc) routeService() {
	type serviceLinks struct{ Sessions link }
	type managerLinks struct{ ManagerForServers []link }
	type managerActions struct {
		Oem struct {
			Import action `json:"OemManager.v1_2_0#OemManager.ImportSystemConfiguration,omitzero"`
		} `json:",omitzero"`
	}

	b.constant("/redfish", struct {
		V1 string `json:"v1"`
	}{root + "/"})
	b.constant(root, struct {
		resource
		RedfishVersion                    string
		Systems, Managers, SessionService link
		Links                             serviceLinks
	}{
		describe(root, "ServiceRoot", "v1_5_0"), "1.6.0",
		link{root + "/Systems"}, link{root + "/Managers"}, link{root + "/SessionService"},
		serviceLinks{link{sessionsPath}},
	})
	b.constant(root+"/Systems", collect(root+"/Systems", "ComputerSystem", b.systemID))
	b.constant(root+"/Managers", collect(root+"/Managers", "Manager", b.managerID))

	manager := struct {
		resource
		ManagerType  string
		VirtualMedia link `json:",omitzero"`
		Links        managerLinks
		Actions      managerActions
	}{resource: describe(b.managerPath(), "Manager", "v1_5_0"), ManagerType: "BMC", Links: managerLinks{[]link{{b.systemPath()}}}}
	if len(b.slots) > 0 && b.mediaOnManager {
		manager.VirtualMedia = link{b.mediaPath()}
	}
	if b.cdIsPhysical {
		manager.Actions.Oem.Import.Target = b.importPath()
	}
	b.constant(b.managerPath(), manager)
}

func (b *bmc) constant(path string, body any) {
	b.mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, body) })
}

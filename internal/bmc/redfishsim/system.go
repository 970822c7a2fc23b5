package redfishsim

import (
	"cmp"
	"net/http"
	"slices"
)

var (
	bootTargets = []string{"None", "Pxe", "UefiHttp", "Cd", "Hdd"}
	resetTypes  = []string{"On", "ForceOff", "GracefulShutdown", "ForceRestart", "GracefulRestart"}
)

type override struct {
	Enabled string `json:"BootSourceOverrideEnabled"`
	Target  string `json:"BootSourceOverrideTarget"`
	Mode    string `json:"BootSourceOverrideMode,omitempty"`
}

type system struct {
	resource
	Settings struct {
		SettingsObject link
	} `json:"@Redfish.Settings,omitzero"`
	Manufacturer, PowerState string
	Boot                     struct {
		override
		Targets []string `json:"BootSourceOverrideTarget@Redfish.AllowableValues"`
	}
	VirtualMedia link `json:",omitzero"`
	Links        struct{ ManagedBy []link }
	Actions      struct {
		Reset action `json:"#ComputerSystem.Reset"`
	}
}

func (b *bmc) resetPath() string    { return b.systemPath() + "/Actions/ComputerSystem.Reset" }
func (b *bmc) settingsPath() string { return b.systemPath() + "/SD" }

func (b *bmc) routeSystem() {
	b.mux.HandleFunc("GET "+b.systemPath(), b.getSystem)
	b.mux.HandleFunc("PATCH "+b.systemPath(), b.patchSystem)
	b.mux.HandleFunc("POST "+b.resetPath(), b.reset)
	if b.bootOnSettings {
		b.mux.HandleFunc("GET "+b.settingsPath(), b.getSystem)
		b.mux.HandleFunc("PATCH "+b.settingsPath(), b.patchSystem)
	}
}

func (b *bmc) getSystem(w http.ResponseWriter, r *http.Request) {
	s := system{resource: describe(r.URL.Path, "ComputerSystem", "v1_13_0"), Manufacturer: b.manufacturer, PowerState: "Off"}
	if b.machine.On() {
		s.PowerState = "On"
	}
	s.Boot.override, s.Boot.Targets = b.override, bootTargets
	if !b.noBootMode {
		s.Boot.Mode = cmp.Or(s.Boot.Mode, "UEFI")
	}
	if b.bootOnSettings {
		s.Settings.SettingsObject = link{b.settingsPath()}
	}
	if len(b.slots) > 0 && !b.mediaOnManager {
		s.VirtualMedia = link{b.mediaPath()}
	}
	s.Links.ManagedBy = []link{{b.managerPath()}}
	s.Actions.Reset = action{b.resetPath(), resetTypes}
	w.Header().Set("ETag", b.etag(r))
	reply(w, http.StatusOK, s)
}

func (b *bmc) patchSystem(w http.ResponseWriter, r *http.Request) {
	patch := struct{ Boot override }{override{Enabled: b.override.Enabled, Target: b.override.Target}}
	if !b.current(w, r) || !decode(w, r, &patch) {
		return
	}
	switch o := patch.Boot; {
	case b.bootOnSettings && r.URL.Path != b.settingsPath():
		refuse(w, http.StatusBadRequest, "Ami.1.0.OperationSupportedInFutureStateURI",
			"Support of this Operation for Boot Properties is moved to FutureState URI(%s)", b.settingsPath())
	case o.Mode != "" && b.noBootMode:
		refuse(w, http.StatusBadRequest, "Base.1.8.PropertyUnknown", "The property BootSourceOverrideMode is not in the list of valid properties for the resource.")
	case o.Mode != "" && b.fixedBootMode:
		refuse(w, http.StatusBadRequest, "Base.1.8.PropertyNotWritable", "The property BootSourceOverrideMode is a read only property and cannot be assigned a value.")
	case !slices.Contains([]string{"", "UEFI", "Legacy"}, o.Mode):
		refuseValue(w, "BootSourceOverrideMode", o.Mode)
	case !slices.Contains([]string{"Disabled", "Once", "Continuous"}, o.Enabled):
		refuseValue(w, "BootSourceOverrideEnabled", o.Enabled)
	case !slices.Contains(bootTargets, o.Target):
		refuseValue(w, "BootSourceOverrideTarget", o.Target)
	default:
		o.Mode = cmp.Or(o.Mode, b.override.Mode)
		b.override = o
		b.changed(w)
	}
}

func (b *bmc) reset(w http.ResponseWriter, r *http.Request) {
	var request struct{ ResetType string }
	if !decode(w, r, &request) {
		return
	}
	kind, on := request.ResetType, b.machine.On()
	var err error
	switch {
	case !slices.Contains(resetTypes, kind):
		refuseValue(w, "ResetType", kind)
		return
	case on && kind == "On":
		refuse(w, http.StatusConflict, "Base.1.8.ResourceInUse", "Server is already powered ON.")
		return
	case !on && kind != "On":
		refuse(w, http.StatusConflict, "Base.1.8.ResourceInStandby", "Server is already powered OFF.")
		return
	case on:
		err = b.machine.SetPower(false, Boot{})
	}
	if err == nil && kind != "ForceOff" && kind != "GracefulShutdown" {
		err = b.powerOn()
	}
	if err != nil {
		refuse(w, http.StatusInternalServerError, "Base.1.8.InternalError", "The request failed: %v.", err)
		return
	}
	b.changed(w)
}

func (b *bmc) powerOn() error {
	boot := Boot{Media: b.bootImage()}
	switch o := b.override; {
	case b.firstBoot.virtualCD:
		boot.Target = "Cd"
	case o.Target == "Cd" && b.cdIsPhysical:
		// That drive is empty, so the firmware goes on to its own order.
	case o.Enabled != "Disabled" && o.Target != "None":
		boot.Target = o.Target
	}
	if err := b.machine.SetPower(true, boot); err != nil {
		return err
	}
	if b.override.Enabled == "Once" {
		b.override.Enabled, b.override.Target = "Disabled", "None"
	}
	if b.firstBoot.once {
		b.firstBoot = firstBoot{}
	}
	return nil
}

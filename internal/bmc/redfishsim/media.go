package redfishsim

import (
	"net/http"
	"net/url"
	"strings"
)

type virtualMedia struct {
	resource
	MediaTypes               []string
	Image                    *string
	Inserted, WriteProtected bool
	Actions                  struct {
		Insert action `json:"#VirtualMedia.InsertMedia"`
		Eject  action `json:"#VirtualMedia.EjectMedia"`
	} `json:",omitzero"`
}

type mediaRequest struct {
	Image, TransferProtocolType string
	Inserted, WriteProtected    *bool
}

// drive serves one slot.
type drive struct {
	*bmc
	slot slot
	path string
}

func (b *bmc) mediaPath() string {
	if b.mediaOnManager {
		return b.managerPath() + "/VirtualMedia"
	}
	return b.systemPath() + "/VirtualMedia"
}

func (b *bmc) bootImage() string {
	for _, s := range b.slots {
		if s.boots {
			return b.images[s.id]
		}
	}
	return ""
}

func (b *bmc) routeMedia() {
	var ids []string
	for _, s := range b.slots {
		ids = append(ids, s.id)
		d := drive{b, s, b.mediaPath() + "/" + s.id}
		b.mux.HandleFunc("GET "+d.path, d.get)
		if b.mediaByPatch {
			b.mux.HandleFunc("PATCH "+d.path, d.patch)
		} else {
			b.mux.HandleFunc("POST "+d.insertPath(), d.postInsert)
			b.mux.HandleFunc("POST "+d.ejectPath(), d.postEject)
		}
	}
	if ids != nil {
		b.constant(b.mediaPath(), collect(b.mediaPath(), "VirtualMedia", ids...))
	}
}

func (d drive) insertPath() string { return d.path + "/Actions/VirtualMedia.InsertMedia" }
func (d drive) ejectPath() string  { return d.path + "/Actions/VirtualMedia.EjectMedia" }

func (d drive) get(w http.ResponseWriter, r *http.Request) {
	m := virtualMedia{resource: describe(d.path, "VirtualMedia", "v1_3_0"), MediaTypes: d.slot.types, WriteProtected: true}
	if image := d.images[d.slot.id]; image != "" {
		m.Image, m.Inserted = &image, true
	}
	if !d.mediaByPatch {
		m.Actions.Insert.Target, m.Actions.Eject.Target = d.insertPath(), d.ejectPath()
	}
	w.Header().Set("ETag", d.etag(r))
	reply(w, http.StatusOK, m)
}

func (d drive) patch(w http.ResponseWriter, r *http.Request) {
	var request mediaRequest
	switch {
	case !d.current(w, r) || !decode(w, r, &request):
	case request.Image == "":
		d.eject(w)
	default:
		d.insert(w, request)
	}
}

func (d drive) postInsert(w http.ResponseWriter, r *http.Request) {
	var request mediaRequest
	if decode(w, r, &request) {
		d.insert(w, request)
	}
}

func (d drive) postEject(w http.ResponseWriter, r *http.Request) {
	if decode(w, r, &struct{}{}) {
		d.eject(w)
	}
}

func (d drive) insert(w http.ResponseWriter, request mediaRequest) {
	switch u, err := url.Parse(request.Image); {
	case d.slot.upload:
		refuse(w, http.StatusMethodNotAllowed, "Base.1.8.ActionNotSupported", "%s takes only uploaded files.", d.slot.id)
	case err != nil || u.Host == "":
		refuse(w, http.StatusBadRequest, "Base.1.8.PropertyValueFormatError", "The value %q for the property Image is not a URL.", request.Image)
	case d.needsProtocol && request.TransferProtocolType != strings.ToUpper(u.Scheme):
		refuse(w, http.StatusBadRequest, "Base.1.8.ActionParameterMissing", "The action InsertMedia requires the parameter TransferProtocolType to be present in the request body.")
	case d.imageOnly && request != mediaRequest{Image: request.Image}:
		refuse(w, http.StatusBadRequest, "Base.1.8.ActionParameterUnknown", "The action InsertMedia takes only the parameter Image.")
	case d.images[d.slot.id] != "":
		refuse(w, http.StatusConflict, "Base.1.8.ResourceInUse", "The Virtual Media image server is already connected.")
	default:
		d.images[d.slot.id] = request.Image
		d.changed(w)
	}
}

func (d drive) eject(w http.ResponseWriter) {
	if d.images[d.slot.id] == "" {
		refuse(w, http.StatusConflict, "Base.1.8.ActionNotSupported", "No Virtual Media devices are currently connected.")
		return
	}
	delete(d.images, d.slot.id)
	d.changed(w)
}

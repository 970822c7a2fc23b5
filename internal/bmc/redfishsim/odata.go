package redfishsim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
)

type link struct {
	Path string `json:"@odata.id"`
}

type action struct {
	Target     string   `json:"target"`
	ResetTypes []string `json:"ResetType@Redfish.AllowableValues,omitempty"`
}

// resource is what every resource begins with.
type resource struct {
	Path string `json:"@odata.id"`
	Type string `json:"@odata.type"`
	ID   string `json:"Id"`
	Name string
}

func describe(at, kind, version string) resource {
	return resource{Path: at, Type: "#" + kind + "." + version + "." + kind, ID: path.Base(at), Name: kind}
}

type collection struct {
	Path    string `json:"@odata.id"`
	Type    string `json:"@odata.type"`
	Name    string
	Count   int `json:"Members@odata.count"`
	Members []link
}

func collect(at, kind string, ids ...string) collection {
	kind += "Collection"
	c := collection{Path: at, Type: "#" + kind + "." + kind, Name: kind, Count: len(ids), Members: []link{}}
	for _, id := range ids {
		c.Members = append(c.Members, link{at + "/" + id})
	}
	return c
}

type message struct {
	ID      string `json:"MessageId"`
	Message string
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("OData-Version", "4.0")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}

func refuse(w http.ResponseWriter, status int, id, format string, args ...any) {
	type failure struct {
		Code    string    `json:"code"`
		Message string    `json:"message"`
		Info    []message `json:"@Message.ExtendedInfo"`
	}
	reply(w, status, struct {
		Error failure `json:"error"`
	}{failure{
		"Base.1.8.GeneralError", "A general error has occurred. See ExtendedInfo for more information.",
		[]message{{id, fmt.Sprintf(format, args...)}},
	}})
}

func refuseValue(w http.ResponseWriter, property, value string) {
	refuse(w, http.StatusBadRequest, "Base.1.8.PropertyValueNotInList",
		"The value %q for the property %s is not in the list of acceptable values.", value, property)
}

// decode reads a request's body strictly. If it reports false, it has answered.
func decode(w http.ResponseWriter, r *http.Request, into any) bool {
	d := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16))
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		refuse(w, http.StatusBadRequest, "Base.1.8.MalformedJSON", "The request body could not be used: %v.", err)
		return false
	}
	return true
}

// etag differs between resources, and changes whenever anything does.
func (b *bmc) etag(r *http.Request) string {
	return fmt.Sprintf(`W/"%s-%d"`, path.Base(r.URL.Path), b.version)
}

// current checks a PATCH's If-Match. If it reports false, it has answered.
func (b *bmc) current(w http.ResponseWriter, r *http.Request) bool {
	switch tag := r.Header.Get("If-Match"); {
	case tag == "" && b.withoutETag != 0:
		refuse(w, b.withoutETag, "Base.1.8.PreconditionRequired", "A precondition header is required to change this resource.")
	case tag != "" && tag != "*" && tag != b.etag(r):
		refuse(w, http.StatusPreconditionFailed, "Base.1.8.PreconditionFailed", "The ETag supplied did not match the ETag required to change this resource.")
	default:
		return true
	}
	return false
}

func (b *bmc) changed(w http.ResponseWriter) {
	b.version++
	w.WriteHeader(http.StatusNoContent)
}

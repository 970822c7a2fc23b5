package redfishsim_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/bmc/redfishsim"
)

// A client's tests prove little unless each vendor does refuse what the real one refuses.
func TestRefusals(t *testing.T) {
	const (
		pxe    = `{"Boot":{"BootSourceOverrideEnabled":"Once","BootSourceOverrideTarget":"Pxe"}}`
		mode   = `{"Boot":{"BootSourceOverrideMode":"UEFI"}}`
		insert = "/Actions/VirtualMedia.InsertMedia"
	)
	for _, test := range []struct {
		vendor                   redfishsim.Vendor
		method, path, etag, body string
		status                   int
		words                    string
	}{
		{redfishsim.DMTF, "POST", "Systems/1/Actions/ComputerSystem.Reset", "", `{"ResetType":"ForceOff"}`, 409, "already powered OFF"},
		{redfishsim.DMTF, "PATCH", "Systems/1", "", strings.Replace(pxe, "Pxe", "Tape", 1), 400, "PropertyValueNotInList"},
		{redfishsim.DMTF, "PATCH", "Systems/1", "", "{", 400, "MalformedJSON"},
		{redfishsim.DMTF, "GET", "Systems/2", "", "", 404, "ResourceMissingAtURI"},
		{redfishsim.Gigabyte, "PATCH", "Systems/Self", "*", pxe, 400, "/redfish/v1/Systems/Self/SD"},
		{redfishsim.Gigabyte, "PATCH", "Systems/Self/SD", "", pxe, 428, "PreconditionRequired"},
		{redfishsim.Gigabyte, "POST", "Managers/Self/VirtualMedia/CD1" + insert, "", `{"Image":"http://192.0.2.1/a"}`, 400, "TransferProtocolType"},
		{redfishsim.SupermicroX10, "PATCH", "Systems/1", "", mode, 400, "PropertyUnknown"},
		{redfishsim.Lenovo, "PATCH", "Systems/1", "", pxe, 412, "Precondition"},
		{redfishsim.Lenovo, "PATCH", "Systems/1", `W/"stale"`, pxe, 412, "PreconditionFailed"},
		{redfishsim.HPE, "PATCH", "Systems/1", "", mode, 400, "PropertyNotWritable"},
		{redfishsim.HPE, "POST", "Managers/1/VirtualMedia/2" + insert, "", `{"Image":"http://192.0.2.1/a","Inserted":true}`, 400, "ActionParameterUnknown"},
	} {
		r, w := httptest.NewRequest(test.method, "/redfish/v1/"+test.path, strings.NewReader(test.body)), httptest.NewRecorder()
		r.SetBasicAuth("admin", "secret")
		r.Header.Set("If-Match", test.etag)
		redfishsim.New(&machine{}, redfishsim.Options{Username: "admin", Password: "secret", Vendor: test.vendor}).ServeHTTP(w, r)
		if w.Code != test.status || !strings.Contains(w.Body.String(), test.words) {
			t.Errorf("%+v: got %d %s", test, w.Code, w.Body)
		}
	}
}

package kube

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"slipway.dev/slipway/internal/node/nodetest"
)

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return New(server.Listener.Addr().String(), server.Client().Transport.(*http.Transport).TLSClientConfig)
}

func TestWatchNodes(t *testing.T) {
	node := func(name, ip string) string {
		return fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"podCIDRs":["10.244.0.0/24"]},"status":{"addresses":[
			{"type":"Hostname","address":"a"},{"type":"ExternalIP","address":"192.0.2.1"},{"type":"InternalIP","address":%q}]}}`, name, ip)
	}
	event := func(kind, object string) string { return fmt.Sprintf(`{"type":%q,"object":%s}`, kind, object) }
	const a, b, movedB = "a:{[10.0.0.1] [10.244.0.0/24]}", "b:{[10.0.0.2] [10.244.0.0/24]}", "b:{[10.0.0.3] [10.244.0.0/24]}"
	for name, tc := range map[string]struct {
		events, err string
		want        []string
	}{
		"changes, but no heartbeats": {
			event("MODIFIED", node("a", "10.0.0.1")) + event("ADDED", node("b", "10.0.0.2")) + event("MODIFIED", node("b", "10.0.0.3")) + event("DELETED", node("a", "10.0.0.1")),
			"<nil>", []string{a, a + " " + b, a + " " + movedB, movedB},
		},
		"expired":   {event("ERROR", `{"code":410,"message":"too old"}`), "too old", []string{a}},
		"cut short": {`{"type":"ADD`, "unexpected EOF", []string{a}},
	} {
		t.Run(name, func(t *testing.T) {
			c := serve(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(w, map[string]string{
					"/api/v1/nodes": `{"metadata":{"resourceVersion":"7"},"items":[` + node("a", "10.0.0.1") + `]}`,
					"/api/v1/nodes?watch=true&resourceVersion=7": tc.events,
				}[r.RequestURI])
			})
			var calls []map[string]Node
			err := c.WatchNodes(t.Context(), func(nodes map[string]Node) { calls = append(calls, nodes) })
			var got []string
			for _, nodes := range calls {
				got = append(got, strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(nodes), "map["), "]"))
			}
			nodetest.Equal(t, tc.want, got)
			nodetest.Equal(t, tc.err, fmt.Sprint(err))
		})
	}
}

func TestPutLease(t *testing.T) {
	c := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusConflict)
		_, _ = fmt.Fprintf(w, `{"message":%q}`, r.Method+" "+r.RequestURI+" "+strings.TrimSpace(string(body)))
	})
	for meta, want := range map[Meta]string{
		{Name: "l"}: "POST " + leases + ` {"metadata":{"name":"l"},"spec":{"holderIdentity":""}}`,
		{Name: "l", UID: "u", ResourceVersion: "7"}: "PUT " + leases + `/l {"metadata":{"name":"l","uid":"u","resourceVersion":"7"},"spec":{"holderIdentity":""}}`,
	} {
		if _, err := c.PutLease(t.Context(), Lease{Meta: meta}); !HasCode(err, http.StatusConflict) || err.Error() != want {
			t.Errorf("got %v, want a conflict over %s", err, want)
		}
	}
}

package addon

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"

	"slipway.dev/slipway/internal/addon/api"
)

const (
	// ownerLabel holds an add-on's name, on its objects and its Helm release.
	ownerLabel = "slipway.dev/addon"

	recordFormat = 1
	recordType   = "slipway.dev/addon"
	recordPrefix = "slipway-addon-"
	recordKey    = "record.json"
)

// record is what the cluster holds of an add-on, in a Secret in kube-system. An object is listed
// before it is made, and a digest is set only when its work is done, so any run can be resumed.
type record struct {
	Format    int      `json:"version"`
	Name      string   `json:"name"`
	Namespace string   `json:"namespace"`
	Version   string   `json:"providerVersion,omitempty"`
	Stage     Stage    `json:"stage"`
	Role      Role     `json:"role,omitempty"`
	Needs     []string `json:"needs,omitempty"`

	// Salt keys every digest here, as secrets go into them.
	Salt          string `json:"salt"`
	ChartDigest   string `json:"chartDigest,omitempty"`
	ObjectsDigest string `json:"objectsDigest,omitempty"`
	// Ready means that it was seen ready after its last change.
	Ready    bool `json:"ready"`
	Removing bool `json:"removing,omitempty"`

	// Released means that it may have a Helm release. Release is the last that was deployed.
	Released bool          `json:"released,omitempty"`
	Release  releaseRecord `json:"release,omitzero"`
	Objects  []entry       `json:"objects,omitempty"`
}

type releaseRecord struct {
	Chart    string `json:"chart"`
	Version  string `json:"version"`
	Revision int    `json:"revision"`
	// Origin is a digest of a local chart's files, or of a remote one's place.
	Origin string `json:"origin"`
	// Values has a digest for each dotted path.
	Values map[string]string `json:"values,omitempty"`
}

// entry is one object of an add-on.
type entry struct {
	api.Ref
	Part part `json:"part"`
	// Digest is empty until the object has been applied.
	Digest string `json:"digest,omitempty"`
	// Keep means that it is never deleted.
	Keep bool `json:"keep,omitempty"`
}

// runsOnce means that the object ends, and may then be cleaned up.
func (e entry) runsOnce() bool { return e.Is(api.Job, api.Pod) }

// part is objects of an add-on that are applied and pruned together.
type part string

const (
	partBefore    part = "before"
	partCRDs      part = "crds"
	partTemplates part = "templates"
	partObjects   part = "objects"
)

func (p part) ofChart() bool { return p == partCRDs || p == partTemplates }

func (r *record) digest(v any) string {
	mac := hmac.New(sha256.New, []byte(r.Salt))
	_ = json.NewEncoder(mac).Encode(v) // all that gets here came from JSON
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// unfinished reports whether a run began to apply the add-on, and did not get through.
func (r *record) unfinished() bool {
	return r.ObjectsDigest == "" || r.Released && r.ChartDigest == ""
}

func (r *record) find(ref api.Ref) *entry {
	if i := slices.IndexFunc(r.Objects, func(e entry) bool { return e.Same(ref) }); i >= 0 {
		return &r.Objects[i]
	}
	return nil
}

func (r *record) refs(match func(entry) bool) (refs []api.Ref) {
	for _, e := range r.Objects {
		if match(e) {
			refs = append(refs, e.Ref)
		}
	}
	return refs
}

func (r *record) save(ctx context.Context, c *api.Client) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	secret := coreapply.Secret(recordPrefix+r.Name, metav1.NamespaceSystem).WithType(recordType).WithData(map[string][]byte{recordKey: data})
	_, err = c.Core.Secrets(metav1.NamespaceSystem).Apply(ctx, secret, metav1.ApplyOptions{FieldManager: api.FieldManager, Force: true})
	return api.Classify("its record", err)
}

func readRecord(s *corev1.Secret) (*record, error) {
	var r record
	err := json.Unmarshal(s.Data[recordKey], &r)
	switch {
	case r.Format > recordFormat:
		return nil, fmt.Errorf("the Secret %s/%s was written by a newer Slipway; use that one", s.Namespace, s.Name)
	case err != nil || r.Format < 1 || recordPrefix+r.Name != s.Name:
		return nil, fmt.Errorf("the Secret %s/%s is not a valid record; delete it, and apply makes it again", s.Namespace, s.Name)
	}
	return &r, nil
}

package spec

// Registry says how to reach one container registry, or a server of Helm charts.
type Registry struct {
	// Tried in order before the registry itself. A URL alone is short for {url: URL}.
	Mirrors []Mirror `json:"mirrors,omitempty"`
	// Never turn to the registry itself. With k3s, all registries that have mirrors must agree.
	MirrorsOnly bool `json:"mirrorsOnly,omitempty"`
	// k3s only: changes to an image's name at the mirrors, from a regular expression to its replacement.
	Rewrite map[string]string `json:"rewrite,omitempty"`
	// The registry itself speaks http, not https.
	InsecurePlainHTTP bool `json:"insecurePlainHTTP,omitempty"`

	Access
}

// Mirror is another source of a registry's images.
type Mirror struct {
	// An http or https URL. A path is the API's root and includes /v2, as in https://harbor.example.com/v2/k8s.
	URL string `json:"url"`
	// The project in which the mirror keeps the images: with k8s, pause becomes k8s/pause. Short for the path /v2/NAMESPACE.
	Namespace string `json:"namespace,omitempty"`

	Access
}

// Access is how to trust a server, and log in to it.
type Access struct {
	// The login name.
	Username string `json:"username,omitempty"`
	// That login's password or token.
	Password Secret `json:"password,omitzero"`
	// A PEM file with the authority that signed the server's certificate.
	CA Path `json:"ca,omitempty"`
	// Accept any certificate from the server.
	InsecureSkipVerify bool `json:"insecureSkipVerify,omitempty"`
	// A PEM file with a certificate to present to it.
	ClientCert Path `json:"clientCert,omitempty"`
	// That certificate's key, as PEM.
	ClientKey Secret `json:"clientKey,omitzero"`
}

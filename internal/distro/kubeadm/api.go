package kubeadm

import corev1 "k8s.io/api/core/v1"

// These are the fields that Slipway uses of https://kubernetes.io/docs/reference/config-api/kubeadm-config.v1beta4/
// kubeadm's own Go types are not published as a module.

const kubeadmAPI = "kubeadm.k8s.io/v1beta4"

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

type initConfiguration struct {
	typeMeta
	BootstrapTokens  []bootstrapToken `json:"bootstrapTokens"`
	LocalAPIEndpoint apiEndpoint      `json:"localAPIEndpoint"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
	Patches          patches          `json:"patches"`
}

type bootstrapToken struct {
	TTL string `json:"ttl"`
}

type apiEndpoint struct {
	AdvertiseAddress string `json:"advertiseAddress"`
	BindPort         int    `json:"bindPort"`
}

type nodeRegistration struct {
	Name             string         `json:"name"`
	CRISocket        string         `json:"criSocket"`
	Taints           []corev1.Taint `json:"taints"`
	KubeletExtraArgs []arg          `json:"kubeletExtraArgs"`
}

type patches struct {
	Directory string `json:"directory"`
}

type arg struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type clusterConfiguration struct {
	typeMeta
	ClusterName          string     `json:"clusterName"`
	KubernetesVersion    string     `json:"kubernetesVersion"`
	ControlPlaneEndpoint string     `json:"controlPlaneEndpoint"`
	ImageRepository      string     `json:"imageRepository"`
	CertificatesDir      string     `json:"certificatesDir,omitempty"`
	EncryptionAlgorithm  string     `json:"encryptionAlgorithm"`
	Networking           networking `json:"networking"`
	APIServer            component  `json:"apiServer,omitzero"`
	ControllerManager    component  `json:"controllerManager,omitzero"`
	Scheduler            component  `json:"scheduler,omitzero"`
	Etcd                 etcd       `json:"etcd"`
	Proxy                addon      `json:"proxy,omitzero"`
}

type networking struct {
	PodSubnet     string `json:"podSubnet"`
	ServiceSubnet string `json:"serviceSubnet"`
	DNSDomain     string `json:"dnsDomain"`
}

type component struct {
	CertSANs     []string `json:"certSANs,omitempty"`
	ExtraArgs    []arg    `json:"extraArgs,omitempty"`
	ExtraVolumes []volume `json:"extraVolumes,omitempty"`
}

type volume struct {
	Name      string              `json:"name"`
	HostPath  string              `json:"hostPath"`
	MountPath string              `json:"mountPath"`
	ReadOnly  bool                `json:"readOnly,omitempty"`
	PathType  corev1.HostPathType `json:"pathType"`
}

type etcd struct {
	Local localEtcd `json:"local"`
}

type localEtcd struct {
	DataDir   string `json:"dataDir"`
	ExtraArgs []arg  `json:"extraArgs,omitempty"`
}

type addon struct {
	Disabled bool `json:"disabled"`
}

type kubeletConfiguration struct {
	typeMeta
	Authentication struct {
		X509 struct {
			ClientCAFile string `json:"clientCAFile"`
		} `json:"x509"`
	} `json:"authentication"`
}

// kubeletOverrides is what Slipway sets of a machine's KubeletConfiguration, under the user's own.
type kubeletOverrides struct {
	ProviderID         string         `json:"providerID"`
	ResolvConf         string         `json:"resolvConf"`
	FailSwapOn         *bool          `json:"failSwapOn,omitempty"`
	RegisterWithTaints []corev1.Taint `json:"registerWithTaints,omitempty"`
}

type kubeProxyOverrides struct {
	typeMeta
	Mode string `json:"mode"`
}

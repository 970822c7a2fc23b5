package seed

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"

	"slipway.dev/slipway/internal/installer/wire"
	"slipway.dev/slipway/internal/spec"
)

const (
	seedDir = ownDir + "seed/"
	// metadataWait, in seconds, leaves time to run apply again if it was stopped.
	metadataWait = 30 * 60
)

type datasourceConfig struct {
	// With one entry, ds-identify enables cloud-init and checks nothing. It reads only the form [a].
	List    []string    `yaml:"datasource_list,flow"`
	Sources datasources `yaml:"datasource"`
	// TrustCache lets later boots go by what the first one fetched.
	TrustCache bool     `yaml:"manual_cache_clean,omitempty"`
	Updates    updates  `yaml:"updates,omitempty"`
	Warnings   warnings `yaml:"warnings,omitempty"`
}

type datasources struct {
	NoCloud *noCloud `yaml:"NoCloud,omitempty"`
	EC2     *ec2     `yaml:"Ec2,omitempty"`
}

type noCloud struct {
	SeedFrom string `yaml:"seedfrom"`
	// FSLabel is null, so that no volume named cidata on another disk is read.
	FSLabel *string `yaml:"fs_label"`
}

type ec2 struct {
	MetadataURLs []string `yaml:"metadata_urls,flow"`
	StrictID     bool     `yaml:"strict_id"`
	Timeout      int      `yaml:"timeout"`
	MaxWait      int      `yaml:"max_wait"`
}

type updates struct {
	Network struct {
		When []string `yaml:"when,flow"`
	} `yaml:"network"`
}

type warnings struct {
	MissingSource string `yaml:"dsid_missing_source"`
}

type metaData struct {
	InstanceID string `yaml:"instance-id"`
	Hostname   string `yaml:"local-hostname"`
}

func noCloudConfig() datasourceConfig {
	return datasourceConfig{List: []string{"NoCloud"}, Sources: datasources{NoCloud: &noCloud{SeedFrom: "file://" + seedDir}}}
}

func ec2Config(metadataURL string) (datasourceConfig, error) {
	// cloud-init drops a URL whose name doesn't resolve, and then tries the clouds' own addresses.
	u, err := url.Parse(metadataURL)
	if err == nil {
		_, err = netip.ParseAddr(u.Hostname())
	}
	if err != nil || u.Scheme != "http" {
		return datasourceConfig{}, fmt.Errorf("the datasource ec2 needs the metadata service's http URL with an IP address, not %q", metadataURL)
	}
	c := datasourceConfig{
		List: []string{"Ec2"}, TrustCache: true, Warnings: warnings{MissingSource: "off"},
		Sources: datasources{EC2: &ec2{MetadataURLs: []string{metadataURL}, Timeout: 10, MaxWait: metadataWait}},
	}
	c.Updates.Network.When = []string{"boot-new-instance"}
	return c, nil
}

// datasourceFiles has a seed for ec2 too, with no user data, to which first-boot.sh switches.
func datasourceFiles(in Input, userData []byte) (files []wire.File, err error) {
	if in.InstanceID == "" {
		return nil, errors.New("cloud-init needs an instance ID")
	}
	config := noCloudConfig()
	if in.Machine.Install.Datasource == spec.EC2 {
		userData = []byte(noUserData)
		if config, err = ec2Config(in.MetadataURL); err != nil {
			return nil, err
		}
	}
	return []wire.File{
		file(configDir+"99-slipway-datasource.cfg", marshal(heading, config)),
		// Images and Tinkerbell's templates name a datasource here, which would beat the list.
		file("/etc/cloud/ds-identify.cfg", []byte(heading+"policy: search,found=all,maybe=none,notfound=disabled\n")),
		file(seedDir+"meta-data", marshal(heading, metaData{InstanceID: in.InstanceID, Hostname: in.Machine.Name})),
		secretFile(seedDir+"user-data", userData),
	}, nil
}

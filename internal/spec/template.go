package spec

import (
	"errors"
	"fmt"
)

const template = `# A Slipway cluster. Put in your own addresses, then run:
#   slipway plan     to see what would be done
#   slipway apply    to do it
apiVersion: slipway.dev/v1
kind: Cluster
name: %q

kubernetes:
  version: %q

# A free address on the control planes' network. Slipway keeps it on one that is alive.
# With a single control plane, you can leave this out, but then no second can ever join.
endpoint:
  address: 192.0.2.100

# What is left out comes from ~/.ssh/config and your agent. Any user but root needs sudo.
ssh:
  user: root
  # key: ~/.ssh/id_ed25519

# Three control planes survive the loss of one. With no workers, they take pods too.
machines:
  - {name: cp1, role: control-plane, address: 192.0.2.11}
  - {name: cp2, role: control-plane, address: 192.0.2.12}
  - {name: cp3, role: control-plane, address: 192.0.2.13}
  - {name: w1, role: worker, address: 192.0.2.21}
`

// Template gives a short, commented cluster file to start from.
func Template(name, kubernetesVersion string) ([]byte, error) {
	data := fmt.Appendf(nil, template, name, kubernetesVersion)
	_, err := Parse("cluster.yaml", data)
	problems, ok := errors.AsType[Errors](err)
	if !ok {
		return data, err
	}
	// Positions would point into a file that the user hasn't seen.
	errs := make([]error, len(problems))
	for i, p := range problems {
		errs[i] = errors.New(p.Message)
	}
	return nil, errors.Join(errs...)
}

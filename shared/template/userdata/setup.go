package userdata

import (
	"encoding/json"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodedrover/drover/shared/template/userdata/internal/kubelet"
)

// addDocument and addArguments note what the node will tell kubelet, in the
// order in which it does.
func (n *node) addDocument(source kubelet.Source, fields map[string]any, names map[string]string) error {
	if len(fields) == 0 {
		return nil
	}
	document, err := json.Marshal(fields)
	if err != nil {
		// The encoder's error would quote the value.
		return errors.New("a kubelet setting has a value that JSON cannot hold, such as NaN")
	}
	n.setup.Documents = append(n.setup.Documents, kubelet.Document{Source: source, JSON: document, Names: names})
	return nil
}

func (n *node) addArguments(source kubelet.Source, items []string) {
	n.setup.Arguments = append(n.setup.Arguments, kubelet.Arguments{Source: source, Items: items})
}

func (n *node) kubeletProblems() []kubelet.Problem {
	if n.setup == nil {
		return nil
	}
	minor := 0
	if known, err := version.ParseGeneric(n.Kubelet); err == nil {
		minor = int(known.Minor())
	}
	return kubelet.Check(*n.setup, minor)
}

// checkKubelet refuses what is sure to stop kubelet, and warns of what may.
func (n *node) checkKubelet() error {
	var reasons []string
	for _, problem := range n.kubeletProblems() {
		if problem.Certain {
			reasons = append(reasons, problem.Text)
		} else {
			n.warnf("%s", problem.Text)
		}
	}
	if len(reasons) > 0 {
		return errors.New(strings.Join(reasons, "; "))
	}
	return nil
}

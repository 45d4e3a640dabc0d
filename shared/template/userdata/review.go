package userdata

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/template/userdata/internal/kubelet"
)

// A KubeletProblem is one reason for which kubelet would not start.
type KubeletProblem = kubelet.Problem

// The values of a KubeletProblem's Source.
const (
	InClass      = kubelet.Class
	InGroupFlags = kubelet.GroupFlags
	InUserData   = kubelet.UserData
)

// Findings are what shows of a group's user data without an account.
type Findings struct {
	Warnings []string
	Kubelet  []KubeletProblem
	// KubeletConfig is what the class and its user data put in kubelet's configuration.
	KubeletConfig json.RawMessage
}

// minCertificateBytes is a little less than the least that EKS's certificate
// authority takes: a 2048-bit RSA certificate, in PEM and then in base64.
const minCertificateBytes = 1300

// Review renders a group's user data with stand-ins for what only an account
// can tell. They are no longer than the real values, so an error here is certain,
// and Render may yet find the result too large.
func Review(cluster config.Cluster, class *config.NodeClass, group *config.NodeGroup) (Findings, error) {
	n := &node{Input: Input{
		Cluster: Cluster{
			Name:        cmp.Or(cluster.Name, "a"),
			Endpoint:    "https://a",
			CA:          strings.Repeat("A", minCertificateBytes),
			ServiceCIDR: "10.0.0.0/16",
		},
		Class: class,
		Group: group,
	}}
	if _, err := n.render(); err != nil {
		return Findings{}, err
	}
	findings := Findings{Warnings: n.warnings, Kubelet: n.kubeletProblems()}
	if n.setup != nil {
		findings.KubeletConfig = n.setup.Merged()
	}
	return findings, nil
}

package userdata

import (
	"strings"

	"github.com/nodedrover/drover/shared/template/userdata/internal/kubelet"
	"github.com/nodedrover/drover/shared/template/userdata/internal/mimedoc"
)

const bootstrapScript = "/etc/eks/bootstrap.sh"

// The options that drover gives the bootstrap script, and the variables that
// those options take the place of.
var (
	bootstrapOptions = []string{
		"--apiserver-endpoint", "--b64-cluster-ca", "--dns-cluster-ip", "--use-max-pods", "--kubelet-extra-args",
	}
	bootstrapVariables = []string{"APISERVER_ENDPOINT", "B64_CLUSTER_CA", "DNS_CLUSTER_IP", "USE_MAX_PODS", "KUBELET_EXTRA_ARGS"}
)

// al2 has cloud-init run the image's bootstrap script after the user's parts.
type al2 struct{}

func (f al2) render(n *node) (string, error) {
	parts, err := n.ownParts()
	if err != nil {
		return "", err
	}
	n.setup = &kubelet.Setup{Image: kubelet.AL2, Scripts: scriptLines(parts)}
	for i, part := range parts {
		if part.MediaType() == nodeConfigType {
			n.warnf("part %d of userData is a NodeConfig, which AL2 ignores", i+1)
		}
		if runsBootstrapScript(part) {
			n.warnf("userData runs %s, and drover runs it again", bootstrapScript)
			n.reviewScriptOptions(bootstrapOptions)
		}
	}
	script, err := f.script(n)
	if err != nil {
		return "", err
	}
	n.reviewScriptVariables(bootstrapVariables)
	n.reviewConfigEdits()
	return mimedoc.Write(append(parts, mimedoc.Text(scriptType, script))), nil
}

// script gives each value as a word of its own, because the bootstrap script
// ignores --flag=value without saying so.
func (al2) script(n *node) (string, error) {
	arguments, err := n.kubeletArguments()
	if err != nil {
		return "", err
	}
	command := []string{
		bootstrapScript + " " + shellQuote(n.Cluster.Name),
		"--apiserver-endpoint " + shellQuote(n.Cluster.Endpoint),
		"--b64-cluster-ca " + shellQuote(n.Cluster.CA),
	}
	if n.ipv6 {
		command = append(command, "--ip-family ipv6")
	}
	command = append(command,
		"--dns-cluster-ip "+shellQuote(n.kubelet.ClusterDNS[0]),
		"--use-max-pods false",
		"--kubelet-extra-args "+shellQuote(arguments),
	)
	if n.Class.RAID0() {
		command = append(command, "--local-disks raid0")
	}
	return "#!/bin/bash -xe\n" +
		"exec > >(tee /var/log/user-data.log | logger -t user-data -s 2>/dev/console) 2>&1\n" +
		strings.Join(command, " \\\n  ") + "\n", nil
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

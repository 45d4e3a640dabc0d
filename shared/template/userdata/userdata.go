// Package userdata renders what a node reads at first boot: the class's own
// user data, merged with what the node's family needs to join the cluster.
//
// User data often holds secrets, so no error or warning quotes any of it.
package userdata

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
)

// MaxBytes is EC2's limit on user data, before base64.
const MaxBytes = 16384

// maxInputBytes bounds what is parsed at all. It exceeds MaxBytes because a
// merge can shrink its input, by dropping comments.
const maxInputBytes = 4 * MaxBytes

// Input is all that user data depends on.
type Input struct {
	Cluster Cluster
	Class   *config.NodeClass
	// Group gives the labels, the taints and the extra kubelet flags.
	Group *config.NodeGroup
	// MaxPods is written unless the class sets its own.
	MaxPods int32
	// ImageName is the chosen image's. It tells the release when no alias does.
	ImageName string
	// Kubelet is the image's version as major.minor. If it is empty, a setting
	// that would stop only some versions is a warning, and no error.
	Kubelet string
}

// A Result is rendered user data. Equal inputs give equal results.
type Result struct {
	// Text is empty only for a Custom class without user data.
	Text     string
	Warnings []string
}

// Base64 returns the user data as a launch template holds it.
func (r Result) Base64() string { return base64.StdEncoding.EncodeToString([]byte(r.Text)) }

// A format is one family's way of telling a node what to do.
type format interface {
	render(n *node) (string, error)
}

func formats() map[family.Name]format {
	return map[family.Name]format{
		family.AL2:          al2{},
		family.AL2023:       al2023{},
		family.Bottlerocket: bottlerocket{},
		family.Windows2019:  windows{},
		family.Windows2022:  windows{},
		family.Windows2025:  windows{},
		family.Custom:       custom{},
	}
}

// Render returns the user data of one launch template. Errors and warnings
// name the class.
func Render(in Input) (Result, error) {
	prefix := "EC2NodeClass " + in.Class.Name + ": "
	n := &node{Input: in}
	text, err := n.render()
	if err == nil {
		err = n.checkKubelet()
	}
	if err != nil {
		return Result{}, fmt.Errorf("%s%w", prefix, err)
	}
	result := Result{Text: text}
	for _, warning := range n.warnings {
		result.Warnings = append(result.Warnings, prefix+warning)
	}
	return result, nil
}

func (n *node) render() (string, error) {
	f, known := formats()[n.Class.AMIFamily]
	if !known {
		return "", fmt.Errorf("amiFamily %q is unknown", n.Class.AMIFamily)
	}
	if size := len(n.Class.UserData); size > maxInputBytes {
		return "", fmt.Errorf("userData is %d bytes, and EC2 allows %d", size, MaxBytes)
	}
	if traits := family.Of(n.Class.AMIFamily); traits.Kubelet.Configured {
		if err := n.resolve(traits); err != nil {
			return "", err
		}
	}
	text, err := f.render(n)
	if err != nil {
		return "", err
	}
	if len(text) > MaxBytes {
		return "", fmt.Errorf("user data is %d bytes once rendered (userData alone is %d), and EC2 allows %d",
			len(text), len(n.Class.UserData), MaxBytes)
	}
	n.reviewOverrides()
	if strings.Contains(text, unregisteredTaint) {
		n.warnf("userData mentions %s: only Karpenter removes that taint, so a node that has it runs no pods", unregisteredTaint)
	}
	return text, nil
}

func (n *node) warnf(text string, args ...any) {
	if warning := fmt.Sprintf(text, args...); !slices.Contains(n.warnings, warning) {
		n.warnings = append(n.warnings, warning)
	}
}

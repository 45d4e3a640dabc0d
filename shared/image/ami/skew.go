package ami

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// The two ways to break Kubernetes' version skew policy.
var (
	ErrKubeletTooNew = errors.New("a kubelet may not be newer than the control plane")
	ErrKubeletTooOld = errors.New("a kubelet may be at most three minor versions behind the control plane")
)

// CheckSkew reports whether a kubelet may join a control plane. Only major and
// minor count. An empty kubelet version passes, and is left to the canary.
func CheckSkew(kubelet, controlPlane string) error {
	if kubelet == "" {
		return nil
	}
	node, err := minorVersion(kubelet)
	if err != nil {
		return err
	}
	plane, err := minorVersion(controlPlane)
	if err != nil {
		return err
	}
	switch {
	case plane.LessThan(node):
		err = ErrKubeletTooNew
	case node.AddMinor(3).LessThan(plane):
		err = ErrKubeletTooOld
	default:
		return nil
	}
	return fmt.Errorf("kubelet %s on Kubernetes %s: %w", node, plane, err)
}

func minorVersion(text string) (*version.Version, error) {
	v, err := version.ParseMajorMinor(text)
	if err != nil {
		return nil, fmt.Errorf("read the Kubernetes version: %w", err)
	}
	return v, nil
}

package asg

import (
	"fmt"
	"regexp"
)

// Provider is the scheme of the provider ids that drover understands.
const Provider = "aws"

// The zone may be empty, and a Fargate node has a third part.
var providerID = regexp.MustCompile(`^` + Provider + `:///[-0-9a-z]*/([-0-9a-z]+)(/[-0-9a-z.]*)?$`)

// InstanceID returns the instance that a Node's provider id names.
func InstanceID(id string) (string, error) {
	match := providerID.FindStringSubmatch(id)
	if match == nil {
		return "", fmt.Errorf("provider id %q is not of the form aws:///zone/instance", id)
	}
	return match[1], nil
}

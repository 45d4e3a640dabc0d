package ec2

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// Parameters is the part of Parameter Store that EC2 reads images from.
type Parameters interface {
	// Image returns the id that a parameter holds, or why it cannot name an image.
	Image(reference string) (string, error)
}

// ImageParameter returns the parameter that a template names in place of an image's id.
func ImageParameter(image string) (reference string, ok bool) {
	return strings.CutPrefix(image, "resolve:ssm:")
}

// ResolveImage returns the id that a template's image stands for now.
func (e *EC2) ResolveImage(image string) (string, error) {
	reference, ok := ImageParameter(image)
	if !ok {
		return image, nil
	}
	return e.Parameters.Image(reference)
}

// resolved returns a copy of the version that holds its image's id.
func (e *EC2) resolved(v Version) (Version, error) {
	if v.Data.ImageId == nil {
		return v, nil
	}
	id, err := e.ResolveImage(*v.Data.ImageId)
	if err != nil {
		return v, err
	}
	v.Data = wire.Clone(v.Data)
	v.Data.ImageId = aws.String(id)
	return v, nil
}

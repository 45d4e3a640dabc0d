package ami

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/nodedrover/drover/shared/platform/awserr"
)

// SSM is the part of Systems Manager that this package uses.
type SSM interface {
	GetParameters(context.Context, *ssm.GetParametersInput, ...func(*ssm.Options)) (*ssm.GetParametersOutput, error)
}

// A Value is what a parameter held.
type Value struct {
	// ID is empty when the parameter is missing or holds anything but an image
	// id. That other content may be a secret, so it goes no further.
	ID string
	// Missing is set only when SSM said so. A refused or throttled read is Err.
	Missing bool
	Err     error
}

var imageID = regexp.MustCompile(`^ami-[0-9a-z]{1,64}$`)

// IsID reports whether text has the form of an image id.
func IsID(text string) bool { return imageID.MatchString(text) }

// ReadParameters reads each distinct name once, ten to a call, and returns a
// Value for every one.
func ReadParameters(ctx context.Context, api SSM, names []string) map[string]Value {
	const namesPerCall = 10
	values := map[string]Value{}
	var plain []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		// The reply spells an ARN, or a name with a version or label, differently
		// from the request, so only a call of its own tells whose value it is.
		if strings.Contains(name, ":") {
			values[name] = readAlone(ctx, api, name)
		} else {
			plain = append(plain, name)
		}
	}
	for batch := range slices.Chunk(plain, namesPerCall) {
		readBatch(ctx, api, batch, values)
	}
	return values
}

func readBatch(ctx context.Context, api SSM, names []string, values map[string]Value) {
	if len(names) > 1 {
		out, err := api.GetParameters(ctx, &ssm.GetParametersInput{Names: names})
		// One forbidden or malformed name fails the call, and then each is read alone.
		oneNameFailed := awserr.IsDenied(err) || awserr.Is(err, "ValidationException")
		switch {
		case err == nil:
			for _, p := range out.Parameters {
				values[aws.ToString(p.Name)] = held(p.Value)
			}
			for _, name := range out.InvalidParameters {
				values[name] = Value{Missing: true}
			}
		case !oneNameFailed:
			for _, name := range names {
				values[name] = unread(name, err)
			}
		}
	}
	for _, name := range names {
		if _, answered := values[name]; !answered {
			values[name] = readAlone(ctx, api, name)
		}
	}
}

func readAlone(ctx context.Context, api SSM, name string) Value {
	out, err := api.GetParameters(ctx, &ssm.GetParametersInput{Names: []string{name}})
	switch {
	case err != nil:
		return unread(name, err)
	case len(out.Parameters) > 0:
		return held(out.Parameters[0].Value)
	case len(out.InvalidParameters) > 0:
		return Value{Missing: true}
	}
	return unread(name, errors.New("the reply does not mention it"))
}

func held(value *string) Value {
	// A value written from a file or a pipe often ends in a newline.
	if id := strings.TrimSpace(aws.ToString(value)); IsID(id) {
		return Value{ID: id}
	}
	return Value{}
}

func unread(name string, err error) Value {
	return Value{Err: fmt.Errorf("read parameter %s: %w", name, err)}
}

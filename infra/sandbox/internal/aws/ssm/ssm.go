// Package ssm is SSM's Parameter Store.
package ssm

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

// SSM holds the account's own parameters and AWS's public ones.
type SSM struct {
	// Service is for other packages that serve SSM's operations.
	Service *wire.Service

	account *wire.Account
	stored  map[string]*parameter
}

type parameter struct {
	versions []types.Parameter
	labels   map[string]int
}

// New registers the operations.
func New(a *wire.Account) *SSM {
	s := a.Service(wire.Service{
		Prefix: "ssm", Latency: 30 * time.Millisecond,
		Throttled: "ThrottlingException", Denied: "AccessDeniedException", Internal: "InternalServerError",
		WriteRate: wire.Rate{Burst: 3, PerSecond: 3},
	})
	p := &SSM{Service: s, account: a, stored: map[string]*parameter{}}
	gets := &wire.Bucket{Rate: wire.Rate{Burst: 40, PerSecond: 40}}
	wire.Read(s, p.getParameter, func(in *ssm.GetParameterInput) []wire.Resource { return on(*in.Name) }).Bucket = gets
	wire.Read(s, p.getParameters, func(in *ssm.GetParametersInput) []wire.Resource { return on(in.Names...) }).Bucket = gets
	wire.Write(s, p.putParameter, func(in *ssm.PutParameterInput) []wire.Resource { return on(*in.Name) })
	wire.Write(s, p.deleteParameter, func(in *ssm.DeleteParameterInput) []wire.Resource { return on(*in.Name) })
	wire.Write(s, p.deleteParameters, func(in *ssm.DeleteParametersInput) []wire.Resource { return on(in.Names...) })
	return p
}

// Split parts a name or an ARN from the version or label that may follow it.
func Split(reference string) (name, selector string) {
	if i := strings.LastIndex(reference, ":"); i >= 0 && !strings.HasPrefix(reference[i:], ":parameter/") {
		name, selector = reference[:i], reference[i+1:]
	} else {
		name = reference
	}
	if own, ok := strings.CutPrefix(name, wire.ARN("ssm", "parameter")); ok {
		name = own
	}
	return name, selector
}

func public(name string) bool { return strings.HasPrefix(name, "/aws/service/") }

func shared(name string) bool { return strings.HasPrefix(name, "arn:") }

// arn has no account for a public parameter, which a policy must allow for.
func arn(name string) string {
	switch {
	case shared(name):
		return name
	case public(name):
		return "arn:" + wire.Partition + ":ssm:" + wire.Region + "::parameter" + name
	}
	return wire.ARN("ssm", "parameter/"+strings.TrimPrefix(name, "/"))
}

// Resource is what IAM checks when a name, with any version or label, is read.
func Resource(reference string) wire.Resource { return on(reference)[0] }

func on(references ...string) []wire.Resource {
	resources := make([]wire.Resource, len(references))
	for i, reference := range references {
		name, _ := Split(reference)
		resources[i].ARN = arn(name)
	}
	return resources
}

// Set writes a parameter as its owner would, and returns its version. Only the
// account's own parameters send an event.
func (p *SSM) Set(name, value string) int64 {
	operation := "Update"
	if p.stored[name] == nil {
		p.stored[name], operation = &parameter{labels: map[string]int{}}, "Create"
	}
	stored := p.stored[name]
	version := int64(len(stored.versions) + 1)
	dataType := new("text")
	if version > 1 {
		dataType = stored.versions[version-2].DataType
	}
	stored.versions = append(stored.versions, types.Parameter{
		Name: &name, ARN: new(arn(name)), Value: &value, Version: version,
		Type: types.ParameterTypeString, DataType: dataType, LastModifiedDate: new(p.account.Sim.Now()),
	})
	p.announce(name, operation)
	return version
}

// imageDataType marks a parameter that holds an image's id.
const imageDataType = "aws:ec2:image"

// SetImage is Set with the data type that a launch template's parameter needs.
// Later versions keep it.
func (p *SSM) SetImage(name, id string) int64 {
	version := p.Set(name, id)
	p.stored[name].versions[version-1].DataType = new(imageDataType)
	return version
}

// Image returns the id that EC2 reads from a parameter. AWS's public parameters
// are taken whatever their data type.
func (p *SSM) Image(reference string) (string, error) {
	found, ok := p.find(reference)
	if !ok {
		return "", wire.Errorf("SsmInvalidParameter", "The parameter %s does not exist.", reference)
	}
	if *found.DataType != imageDataType && !public(*found.Name) {
		return "", wire.Errorf("SsmInvalidParameter", "The parameter %s has the data type %s, and not %s.", reference, *found.DataType, imageDataType)
	}
	return *found.Value, nil
}

// Label moves a label to the parameter's latest version.
func (p *SSM) Label(name, label string) {
	p.stored[name].labels[label] = len(p.stored[name].versions)
	p.announce(name, "LabelParameterVersion")
}

// Delete removes a parameter, and reports whether it was there.
func (p *SSM) Delete(name string) bool {
	if p.stored[name] == nil {
		return false
	}
	delete(p.stored, name)
	p.announce(name, "Delete")
	return true
}

// Names lists the account's own parameters.
func (p *SSM) Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.stored)), func(name string) bool { return public(name) || shared(name) })
}

// Value returns what a name, with or without a version or label, stands for.
func (p *SSM) Value(reference string) (string, bool) {
	found, ok := p.find(reference)
	return aws.ToString(found.Value), ok
}

func (p *SSM) announce(name, operation string) {
	if !public(name) && !shared(name) {
		detail := map[string]string{"name": name, "type": "String", "operation": operation}
		p.account.Emit("aws.ssm", "Parameter Store Change", []string{arn(name)}, detail)
	}
}

func (p *SSM) find(reference string) (types.Parameter, bool) {
	name, selector := Split(reference)
	stored := p.stored[name]
	if stored == nil {
		return types.Parameter{}, false
	}
	if selector == "" {
		return stored.versions[len(stored.versions)-1], true
	}
	number, _ := strconv.Atoi(selector)
	number = cmp.Or(number, stored.labels[selector])
	if number < 1 || number > len(stored.versions) {
		return types.Parameter{}, false
	}
	// The reply's name has no selector, so it differs from the one asked for.
	found := stored.versions[number-1]
	found.Selector = new(":" + selector)
	return found, true
}

func (p *SSM) getParameter(_ *wire.Request, in *ssm.GetParameterInput) (*ssm.GetParameterOutput, error) {
	if found, ok := p.find(*in.Name); ok {
		return &ssm.GetParameterOutput{Parameter: &found}, nil
	}
	if name, _ := Split(*in.Name); p.stored[name] != nil {
		return nil, &types.ParameterVersionNotFound{}
	}
	return nil, &types.ParameterNotFound{}
}

func checkCount(names []string) error {
	if len(names) < 1 || len(names) > 10 {
		return wire.Errorf("ValidationException", "Value at 'names' failed to satisfy constraint: Member must have length from 1 to 10")
	}
	return nil
}

func (p *SSM) getParameters(_ *wire.Request, in *ssm.GetParametersInput) (*ssm.GetParametersOutput, error) {
	if err := checkCount(in.Names); err != nil {
		return nil, err
	}
	out := &ssm.GetParametersOutput{}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(in.Names))) {
		if found, ok := p.find(name); ok {
			out.Parameters = append(out.Parameters, found)
		} else {
			out.InvalidParameters = append(out.InvalidParameters, name)
		}
	}
	return out, nil
}

var (
	validName    = regexp.MustCompile(`^([\w.-]+|(/[\w.-]+){1,15})$`)
	reservedName = regexp.MustCompile(`(?i)^/?(aws|ssm)`)
)

func (p *SSM) putParameter(r *wire.Request, in *ssm.PutParameterInput) (*ssm.PutParameterOutput, error) {
	name, exists := *in.Name, p.stored[*in.Name] != nil
	switch {
	case !validName.MatchString(name) || reservedName.MatchString(name) || len(arn(name)) > 1011:
		return nil, wire.Errorf("ValidationException", "Parameter name %q is not valid", name)
	case *in.Value == "" || len(*in.Value) > 4096:
		return nil, wire.Errorf("ValidationException", "A standard parameter's value has from 1 to 4096 characters")
	case len(in.Tags) > 0 && aws.ToBool(in.Overwrite):
		return nil, wire.Errorf("ValidationException", "Invalid request: tags and overwrite can't be used together.")
	case !exists && in.Type == "":
		return nil, wire.Errorf("ValidationException", "A parameter type is required when you create a parameter.")
	case exists && !aws.ToBool(in.Overwrite):
		return nil, &types.ParameterAlreadyExists{}
	}
	if len(in.Tags) > 0 {
		if err := r.Authorize("ssm:AddTagsToResource", on(name)...); err != nil {
			return nil, err
		}
	}
	return &ssm.PutParameterOutput{Version: p.Set(name, *in.Value), Tier: types.ParameterTierStandard}, nil
}

func (p *SSM) deleteParameter(_ *wire.Request, in *ssm.DeleteParameterInput) (*ssm.DeleteParameterOutput, error) {
	if !p.Delete(*in.Name) {
		return nil, &types.ParameterNotFound{}
	}
	return &ssm.DeleteParameterOutput{}, nil
}

func (p *SSM) deleteParameters(_ *wire.Request, in *ssm.DeleteParametersInput) (*ssm.DeleteParametersOutput, error) {
	if err := checkCount(in.Names); err != nil {
		return nil, err
	}
	out := &ssm.DeleteParametersOutput{}
	for _, name := range in.Names {
		if p.Delete(name) {
			out.DeletedParameters = append(out.DeletedParameters, name)
		} else {
			out.InvalidParameters = append(out.InvalidParameters, name)
		}
	}
	return out, nil
}

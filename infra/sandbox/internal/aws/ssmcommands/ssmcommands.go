// Package ssmcommands is Systems Manager's Run Command, and the bucket that takes
// its output.
package ssmcommands

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2instances"
	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
)

const (
	// agentStart is how long after its launch an instance's agent registers.
	agentStart = 90 * time.Second
	runTime    = 5 * time.Second
	maxInline  = 24_000
	maxTargets = 50
)

// Commands holds the documents, and what was sent.
type Commands struct {
	// Documents gives the names of each document's parameters.
	Documents map[string][]string
	Sent      []*Command
	// Output, when set, returns what a command prints on an instance, or fails it.
	Output func(c *Command, instance string) (string, error)
	// Objects are S3's, by bucket/key.
	Objects map[string][]byte

	ec2 *ec2instances.EC2
}

// A Command is one call of SendCommand.
type Command struct {
	*ssm.SendCommandInput
	ID string
	At time.Time
}

// New registers the operations.
func New(ec2 *ec2instances.EC2) *Commands {
	c := &Commands{ec2: ec2, Documents: map[string][]string{"AWS-RunShellScript": {"commands"}}, Objects: map[string][]byte{}}
	s := ec2.Account.Service(wire.Service{
		Prefix: "ssm", Latency: 60 * time.Millisecond, Throttled: "ThrottlingException", Denied: "AccessDeniedException", Internal: "InternalServerError",
	})
	wire.Read(s, c.describeInstances, nil)
	wire.Read(s, c.describeDocument, func(in *ssm.DescribeDocumentInput) []wire.Resource { return wire.On(documentARN(*in.Name)) })
	wire.Read(s, c.invocation, nil)
	wire.Write(s, c.send, func(in *ssm.SendCommandInput) []wire.Resource {
		resources := wire.On(documentARN(*in.DocumentName))
		for _, id := range in.InstanceIds {
			if i := ec2.Get(id); i != nil {
				keys := map[string][]string{}
				for key, value := range i.Tags {
					keys["ssm:resourceTag/"+key] = []string{value}
				}
				resources = append(resources, wire.Resource{ARN: i.ARN(), Keys: keys})
			}
		}
		return resources
	})
	buckets := ec2.Account.Service(wire.Service{Prefix: "s3", Latency: 40 * time.Millisecond, Throttled: "SlowDown", Denied: "AccessDenied", Internal: "InternalError"})
	wire.Read(buckets, c.getObject, nil)
	wire.Write(buckets, c.putObject, nil)
	return c
}

func documentARN(name string) string {
	arn := wire.ARN("ssm", "document/"+name)
	if strings.HasPrefix(name, "AWS") {
		return strings.Replace(arn, wire.AccountID, "", 1)
	}
	return arn
}

func (c *Commands) online(id string, now time.Time) bool {
	i := c.ec2.Get(id)
	return i != nil && i.Alive() && now.Sub(i.Launched) >= agentStart
}

func (c *Commands) describeInstances(r *wire.Request, in *ssm.DescribeInstanceInformationInput) (*ssm.DescribeInstanceInformationOutput, error) {
	if len(in.Filters) != 1 || *in.Filters[0].Key != "InstanceIds" {
		return nil, r.Unmodelled("any filter but InstanceIds")
	}
	ids := slices.DeleteFunc(in.Filters[0].Values, func(id string) bool { return !c.online(id, r.Time) })
	page, token, err := wire.Page(r, wire.Paging{Default: 10, Min: 5, Max: 50, Invalid: "ValidationException"}, ids, in.NextToken, in.MaxResults)
	out := &ssm.DescribeInstanceInformationOutput{NextToken: token}
	for _, id := range page {
		out.InstanceInformationList = append(out.InstanceInformationList, types.InstanceInformation{InstanceId: &id, PingStatus: types.PingStatusOnline})
	}
	return out, err
}

func (c *Commands) describeDocument(_ *wire.Request, in *ssm.DescribeDocumentInput) (*ssm.DescribeDocumentOutput, error) {
	parameters, ok := c.Documents[*in.Name]
	if !ok {
		return nil, &types.InvalidDocument{Message: new("Document with name " + *in.Name + " does not exist.")}
	}
	out := &ssm.DescribeDocumentOutput{Document: &types.DocumentDescription{Name: in.Name}}
	for _, name := range parameters {
		out.Document.Parameters = append(out.Document.Parameters, types.DocumentParameter{Name: &name})
	}
	return out, nil
}

func (c *Commands) send(r *wire.Request, in *ssm.SendCommandInput) (*ssm.SendCommandOutput, error) {
	declared, exists := c.Documents[*in.DocumentName]
	switch {
	case !exists:
		return nil, &types.InvalidDocument{}
	case len(in.InstanceIds) > maxTargets:
		return nil, wire.Errorf("ValidationException", "instanceIds must have length less than or equal to %d", maxTargets)
	case slices.ContainsFunc(in.InstanceIds, func(id string) bool { return !c.online(id, r.Time) }):
		return nil, &types.InvalidInstanceId{}
	case slices.ContainsFunc(slices.Collect(maps.Keys(in.Parameters)), func(name string) bool { return !slices.Contains(declared, name) }):
		return nil, &types.InvalidParameters{}
	}
	command := &Command{in, r.Account.Sim.Rand("commands").UUID(), r.Time}
	c.Sent = append(c.Sent, command)
	return &ssm.SendCommandOutput{Command: &types.Command{CommandId: &command.ID}}, nil
}

func (c *Commands) invocation(r *wire.Request, in *ssm.GetCommandInvocationInput) (*ssm.GetCommandInvocationOutput, error) {
	at := slices.IndexFunc(c.Sent, func(sent *Command) bool {
		return sent.ID == *in.CommandId && slices.Contains(sent.InstanceIds, *in.InstanceId)
	})
	if at < 0 || r.Time.Sub(c.Sent[at].At) < time.Second {
		return nil, &types.InvocationDoesNotExist{}
	}
	command, out := c.Sent[at], &ssm.GetCommandInvocationOutput{Status: types.CommandInvocationStatusInProgress}
	if r.Time.Sub(command.At) < runTime {
		return out, nil
	}
	if out.Status = types.CommandInvocationStatusSuccess; c.Output == nil {
		return out, nil
	}
	text, failure := c.Output(command, *in.InstanceId)
	if out.StandardOutputContent = new(text[:min(len(text), maxInline)]); failure != nil {
		out.Status, out.StandardErrorContent = types.CommandInvocationStatusFailed, new(failure.Error())
	}
	if bucket := aws.ToString(command.OutputS3BucketName); bucket != "" {
		object := strings.Join([]string{bucket, *command.OutputS3KeyPrefix, command.ID, *in.InstanceId, "awsrunShellScript/0.awsrunShellScript/stdout"}, "/")
		c.Objects[object], out.StandardOutputUrl = []byte(text), new("https://s3."+wire.Region+".amazonaws.com/"+object)
	}
	return out, nil
}

func (c *Commands) getObject(_ *wire.Request, in *s3.GetObjectInput) (*s3.GetObjectOutput, error) {
	data, ok := c.Objects[*in.Bucket+"/"+*in.Key]
	if !ok {
		return nil, &s3types.NoSuchKey{}
	}
	return &s3.GetObjectOutput{Body: io.NopCloser(bytes.NewReader(data))}, nil
}

func (c *Commands) putObject(_ *wire.Request, in *s3.PutObjectInput) (_ *s3.PutObjectOutput, err error) {
	c.Objects[*in.Bucket+"/"+*in.Key], err = io.ReadAll(in.Body)
	return &s3.PutObjectOutput{}, err
}

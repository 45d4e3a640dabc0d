// Package nodelogs gathers logs from nodes through Systems Manager, so that no
// node needs an open port or a key.
package nodelogs

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/nodedrover/drover/shared/aws/runcommand"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/function"
)

//go:embed gather.sh
var script string

const gatherTimeout = 15 * time.Minute

// A Node is what came of one instance.
type Node struct {
	Instance string   `json:"instance"`
	Files    []string `json:"files"`
	Error    string   `json:"error"`

	command string
}

// A Gatherer writes nodes' logs to a folder.
type Gatherer struct {
	env            function.Env
	ssm            *ssm.Client
	s3             *s3.Client
	bucket, folder string
}

// New makes no call.
func New(env function.Env, folder string) *Gatherer {
	return &Gatherer{env: env, ssm: ssm.NewFromConfig(env.AWS), s3: s3.NewFromConfig(env.AWS), bucket: env.Config.Cluster.OutputBucket, folder: folder}
}

// Gather returns a Node for each instance. One that fails stops no other.
func (g *Gatherer) Gather(ctx context.Context, instances []string) ([]Node, error) {
	ctx, cancel := g.env.Clock.WithTimeout(ctx, gatherTimeout)
	defer cancel()
	online, err := runcommand.Online(ctx, g.ssm, instances)
	if err != nil {
		return nil, err
	}
	commands := map[string]string{}
	for batch := range slices.Chunk(online, runcommand.InstancesPerCall) {
		out, err := g.ssm.SendCommand(ctx, g.command(batch))
		if err != nil {
			return nil, fmt.Errorf("send the command: %w", err)
		}
		for _, id := range batch {
			commands[id] = aws.ToString(out.Command.CommandId)
		}
	}
	nodes := make([]Node, len(instances))
	const inFlight = 4
	return nodes, g.env.Clock.Each(len(nodes), inFlight, func(i int) error {
		nodes[i] = Node{Instance: instances[i], Files: []string{}, command: commands[instances[i]]}
		if err := g.fetch(ctx, &nodes[i]); err != nil {
			nodes[i].Error = err.Error()
		}
		return nil
	})
}

// command asks for little without a bucket, since an answer holds 24,000 characters.
func (g *Gatherer) command(instances []string) *ssm.SendCommandInput {
	in := &ssm.SendCommandInput{DocumentName: aws.String("AWS-RunShellScript"), InstanceIds: instances, Comment: aws.String("drover logs"), MaxErrors: aws.String("100%")}
	mode := "brief"
	if g.bucket != "" {
		mode = "full"
		in.OutputS3BucketName = &g.bucket
		in.OutputS3KeyPrefix = aws.String(g.prefix())
	}
	in.Parameters = map[string][]string{"commands": {"set -- " + mode, script}}
	return in
}

func (g *Gatherer) prefix() string { return g.env.Cluster() + "/ssm-outputs" }

func (g *Gatherer) fetch(ctx context.Context, node *Node) error {
	if node.command == "" {
		return errors.New("its Systems Manager agent is not online; its role needs AmazonSSMManagedInstanceCore")
	}
	result, err := g.await(ctx, node)
	if err != nil {
		return err
	}
	output := io.Reader(strings.NewReader(aws.ToString(result.StandardOutputContent)))
	if g.bucket != "" {
		_, rest, found := strings.Cut(aws.ToString(result.StandardOutputUrl), "/"+g.prefix()+"/"+node.command+"/")
		if !found {
			return fmt.Errorf("its output did not go to bucket %s", g.bucket)
		}
		object, err := g.s3.GetObject(ctx, &s3.GetObjectInput{Bucket: &g.bucket, Key: aws.String(g.prefix() + "/" + node.command + "/" + rest)})
		if err != nil {
			return fmt.Errorf("read its output, which the node's role must be allowed to write: %w", err)
		}
		defer object.Body.Close()
		output = object.Body
	}
	node.Files, err = unpack(output, g.folder, node.Instance)
	return err
}

func (g *Gatherer) await(ctx context.Context, node *Node) (*ssm.GetCommandInvocationOutput, error) {
	for {
		out, err := g.ssm.GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{CommandId: &node.command, InstanceId: &node.Instance})
		// The invocation takes a moment to appear.
		if err != nil && !awserr.Is(err, "InvocationDoesNotExist") {
			return nil, err
		}
		if err == nil && out.Status == types.CommandInvocationStatusSuccess {
			return out, nil
		}
		if err == nil && !slices.Contains([]types.CommandInvocationStatus{"Pending", "InProgress", "Delayed"}, out.Status) {
			return nil, fmt.Errorf("the command ended as %s: %.300s", out.Status, strings.TrimSpace(aws.ToString(out.StandardErrorContent)))
		}
		if err := g.env.Clock.Sleep(ctx, 2*time.Second); err != nil {
			return nil, fmt.Errorf("wait for the command: %w", err)
		}
	}
}

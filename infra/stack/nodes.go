package stack

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsssm"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/permission"
)

// nodePolicies are AWS's policies for a node. The last lets Systems Manager
// run documents on it and gather its logs.
var nodePolicies = []string{
	"AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly", "AmazonSSMManagedInstanceCore",
}

// addNodeRoles adds the roles that the Cluster asks for. They outlive the
// stack, because its groups do. Their policies are part of the role resource,
// and their names are literal, so that CloudFormation can import them again.
func (b *builder) addNodeRoles() {
	roles := constructs.NewConstruct(b.root, jsii.String("NodeRole"))
	for _, want := range b.config.Cluster.NodeRoles {
		policies := b.managedPolicies(want)
		props := &awsiam.CfnRoleProps{
			RoleName: jsii.String(want.Name),
			Path:     jsii.String(names.IAMPath(b.scope.Region, b.cluster)),
			Description: jsii.Sprintf("Nodes of the EKS cluster %s. Kept when drover is uninstalled; "+
				"to install again, pass --import-existing-resources to cdk deploy.", b.cluster),
			AssumeRolePolicyDocument: trust(want.ServicePrincipals...),
			ManagedPolicyArns:        list(policies),
		}
		output := b.outputPermissions()
		if len(output) > 0 {
			props.Policies = []*awsiam.CfnRole_PolicyProperty{{PolicyName: jsii.String("drover"), PolicyDocument: allow(output)}}
		}
		role := awsiam.NewCfnRole(roles, jsii.String(want.Name), props)
		role.ApplyRemovalPolicy(awscdk.RemovalPolicy_RETAIN, nil)
		b.explainWildcards(role, output)
		for _, policy := range policies {
			suppress(role, "IAM4", "AWS keeps its node policies in step with EKS; the manifests chose any others.", "Policy::"+b.flatten(policy))
		}
	}
}

// managedPolicies lists each policy once, since CloudFormation refuses repeats.
func (b *builder) managedPolicies(role config.NodeRole) []string {
	var policies []string
	for _, name := range nodePolicies {
		policies = append(policies, "arn:"+b.scope.Partition+":iam::aws:policy/"+name)
	}
	for _, policy := range role.ManagedPolicyARNs {
		_, name, _ := strings.Cut(policy, ":iam::aws:policy/")
		if !slices.Contains(nodePolicies, name) && !slices.Contains(policies, policy) {
			policies = append(policies, policy)
		}
	}
	return policies
}

// outputPermissions let a node's SSM agent upload what a command printed.
func (b *builder) outputPermissions() []permission.Statement {
	if b.config.Cluster.OutputBucket == "" {
		return nil
	}
	bucket := "arn:" + b.scope.Partition + ":s3:::" + b.config.Cluster.OutputBucket
	return []permission.Statement{{
		Why:       "Systems Manager names the output of each command, under the cluster's prefix.",
		Actions:   []string{"s3:PutObject"},
		Resources: []string{bucket + "/" + b.cluster + "/*"},
	}, {
		Why:       "The agent reads the bucket's encryption settings before it uploads.",
		Actions:   []string{"s3:GetEncryptionConfiguration"},
		Resources: []string{bucket},
	}}
}

// addDocuments adds the SSM documents that groups give commands for.
func (b *builder) addDocuments() {
	documents := constructs.NewConstruct(b.root, jsii.String("Document"))
	added := map[string]bool{}
	for _, group := range b.config.NodeGroups {
		for _, want := range group.SSMDocuments {
			if want.Commands == "" || added[want.Name] {
				continue
			}
			added[want.Name] = true
			awsssm.NewCfnDocument(documents, jsii.String(want.Name), &awsssm.CfnDocumentProps{
				Name:         jsii.String(want.Name),
				DocumentType: jsii.String("Command"),
				// The default is to replace, which a named document cannot be.
				UpdateMethod: jsii.String("NewVersion"),
				Content:      commandDocument(want.Commands),
			})
		}
	}
}

// commandDocument runs a shell script. The script travels as base64 because
// SSM and CloudFormation both expand {{ ... }}, and CDK expands ${Token[...]}.
func commandDocument(script string) object {
	parameter := func(description, fallback string) object {
		return object{"type": "String", "description": description, "default": fallback}
	}
	region := parameter("The node's region, which the commands see as AWS_REGION.", "")
	region["allowedPattern"] = "^[a-z0-9-]*$"
	return object{
		"schemaVersion": "2.2",
		"description":   "Commands that drover runs on each new node of a group.",
		"parameters": object{
			"region":                  region,
			"executionTimeoutSeconds": parameter("How long the commands may take.", "3600"),
			"moreCommands":            parameter("Shell commands to run afterwards.", ""),
		},
		"mainSteps": []object{{
			"action": "aws:runShellScript",
			"name":   "run",
			"inputs": object{
				"timeoutSeconds": "{{ executionTimeoutSeconds }}",
				"runCommand": []string{
					"export AWS_REGION={{ region }}",
					`bash -c "$(echo ` + base64.StdEncoding.EncodeToString([]byte(script)) + ` | base64 -d)" || exit`,
					"{{ moreCommands }}",
				},
			},
		}},
	}
}

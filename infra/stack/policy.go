package stack

import (
	"reflect"
	"slices"
	"strings"

	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/nodedrover/drover/shared/platform/permission"
)

// An object is free-form JSON, which is how CDK takes policies and patterns.
type object = map[string]any

func document(statements ...object) object {
	return object{"Version": "2012-10-17", "Statement": statements}
}

// allow spells permissions as an identity policy.
func allow(statements []permission.Statement) object {
	spelled := make([]object, len(statements))
	for i, s := range statements {
		spelled[i] = object{"Effect": "Allow", "Action": s.Actions, "Resource": s.Resources}
		if len(s.Conditions) > 0 {
			spelled[i]["Condition"] = conditions(s.Conditions)
		}
	}
	return document(spelled...)
}

// merged joins the statements that differ only in their actions. That allows the same,
// and takes less of the room that IAM gives a role's policies.
func merged(statements []permission.Statement) []permission.Statement {
	var joined []permission.Statement
	for _, s := range statements {
		i := slices.IndexFunc(joined, func(other permission.Statement) bool {
			return slices.Equal(other.Resources, s.Resources) && reflect.DeepEqual(other.Conditions, s.Conditions)
		})
		if i < 0 {
			joined = append(joined, s)
			continue
		}
		actions := slices.Concat(joined[i].Actions, s.Actions)
		slices.Sort(actions)
		joined[i].Actions = slices.Compact(actions)
	}
	return joined
}

func conditions(list []permission.Condition) object {
	byOperator := object{}
	for _, c := range list {
		keys, ok := byOperator[c.Operator].(object)
		if !ok {
			keys = object{}
			byOperator[c.Operator] = keys
		}
		keys[c.Key] = c.Values
	}
	return byOperator
}

// trust lets services assume a role.
func trust(services ...string) object {
	return document(object{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": object{"Service": services}})
}

// admit lets a service act on a resource on behalf of the given sources only.
func admit(service, action string, resource *string, sourceARNs []string) object {
	return object{
		"Effect": "Allow", "Principal": object{"Service": service}, "Action": action, "Resource": resource,
		"Condition": object{"ArnEquals": object{"aws:SourceArn": sourceARNs}},
	}
}

// requireTLS refuses the actions over plain HTTP.
func requireTLS(resource *string, actions ...string) object {
	return object{
		"Effect": "Deny", "Principal": object{"AWS": "*"}, "Action": actions, "Resource": resource,
		"Condition": object{"Bool": object{"aws:SecureTransport": "false"}},
	}
}

// suppress records why a cdk-nag rule, or just the given findings of it, does
// not apply to a resource.
func suppress(resource constructs.IConstruct, rule, reason string, findings ...string) {
	suppression := &cdknag.NagPackSuppression{Id: jsii.String("AwsSolutions-" + rule), Reason: &reason}
	if len(findings) > 0 {
		appliesTo := make([]any, len(findings))
		for i, finding := range findings {
			appliesTo[i] = finding
		}
		suppression.AppliesTo = &appliesTo
	}
	cdknag.NagSuppressions_AddResourceSuppressions(resource, &[]*cdknag.NagPackSuppression{suppression}, nil)
}

// explainWildcards gives cdk-nag each statement's reason for its own wildcard
// resources. A wildcard action is never excused.
func (b *builder) explainWildcards(role constructs.IConstruct, statements []permission.Statement) {
	for _, s := range statements {
		var findings []string
		for _, resource := range s.Resources {
			if strings.Contains(resource, "*") {
				findings = append(findings, "Resource::"+b.flatten(resource))
			}
		}
		if len(findings) > 0 {
			suppress(role, "IAM5", s.Why, findings...)
		}
	}
}

// flatten spells the scope's tokens as cdk-nag does in its findings.
func (b *builder) flatten(text string) string {
	return b.substitute(text, "<AWS::Partition>", "<AWS::Region>", "<AWS::AccountId>")
}

func (b *builder) substitute(text, partition, region, account string) string {
	return strings.NewReplacer(b.scope.Partition, partition, b.scope.Region, region, b.scope.Account, account).Replace(text)
}

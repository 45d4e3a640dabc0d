package wire

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/nodedrover/drover/shared/platform/permission"
)

// A Resource is what IAM checks an action against.
type Resource struct {
	ARN string
	// Tags are the resource's own, and RequestTags those that the call sets.
	Tags, RequestTags map[string]string
	// Keys are further condition keys, such as iam:PassedToService.
	Keys map[string][]string
}

// On lists resources that have no condition keys.
func On(arns ...string) []Resource {
	resources := make([]Resource, len(arns))
	for i, arn := range arns {
		resources[i].ARN = arn
	}
	return resources
}

// A Decision is IAM's answer about one action on one resource.
type Decision struct {
	// Caller is a function's name.
	Caller   string
	Action   string
	Resource string
	// Context holds the request's condition keys.
	Context map[string][]string
	Allowed bool
}

// Authorize checks that the caller may take an action on every resource. An
// operation calls it for what it needs besides its own action, such as
// iam:PassRole.
func (r *Request) Authorize(action string, resources ...Resource) error {
	if r.Caller.Admin {
		return nil
	}
	for _, resource := range resources {
		d := Decision{Caller: r.Caller.Name, Action: action, Resource: resource.ARN, Context: resource.context(action)}
		d.Allowed = slices.ContainsFunc(r.Caller.Statements, func(s permission.Statement) bool { return r.allows(s, d) })
		if r.Account.KeepDecisions {
			r.Account.Decisions = append(r.Account.Decisions, d)
		}
		if !d.Allowed {
			r.Account.Defect("%s is not allowed %s on %s", r.Caller.Name, action, resource.ARN)
			return &Error{Status: http.StatusForbidden, Code: r.service.Denied, Message: fmt.Sprintf(
				"User: %s is not authorized to perform: %s on resource: %s", r.Caller.ARN, action, resource.ARN)}
		}
	}
	return nil
}

func (r *Request) allows(s permission.Statement, d Decision) bool {
	if !anyMatch(s.Actions, d.Action) || !anyMatch(s.Resources, d.Resource) {
		return false
	}
	return !slices.ContainsFunc(s.Conditions, func(c permission.Condition) bool {
		return !r.holds(c, d.Context[c.Key])
	})
}

// context returns the condition keys of an action on the resource.
func (r Resource) context(action string) map[string][]string {
	keys := map[string][]string{
		"aws:RequestedRegion":  {Region},
		"aws:ResourceAccount":  {AccountID},
		"aws:PrincipalAccount": {AccountID},
	}
	service, _, _ := strings.Cut(action, ":")
	for key, value := range r.Tags {
		keys["aws:ResourceTag/"+key] = []string{value}
		keys[service+":ResourceTag/"+key] = []string{value}
	}
	for key, value := range r.RequestTags {
		keys["aws:RequestTag/"+key] = []string{value}
	}
	keys["aws:TagKeys"] = slices.Sorted(maps.Keys(r.RequestTags))
	maps.Copy(keys, r.Keys)
	maps.DeleteFunc(keys, func(_ string, values []string) bool { return len(values) == 0 })
	return keys
}

// listKeys are the condition keys that AWS's authorization reference types as
// lists. IAM defines a comparison with one only under ForAllValues or ForAnyValue.
var listKeys = []string{"aws:TagKeys", "eks:kubernetesGroups", "events:source"}

// holds evaluates one condition as IAM does, absent keys included.
func (r *Request) holds(c permission.Condition, values []string) bool {
	if c.Operator == "Null" {
		return slices.Contains(c.Values, fmt.Sprint(len(values) == 0))
	}
	operator, all := strings.CutPrefix(c.Operator, "ForAllValues:")
	operator, some := strings.CutPrefix(operator, "ForAnyValue:")
	if slices.Contains(listKeys, c.Key) && !all && !some {
		return false
	}
	operator, ifExists := strings.CutSuffix(operator, "IfExists")
	negated := strings.Contains(operator, "Not")
	var matches func(string) bool
	switch strings.Replace(operator, "Not", "", 1) {
	case "StringEquals", "Bool":
		matches = func(v string) bool { return slices.Contains(c.Values, v) != negated }
	case "StringLike", "ArnLike", "ArnEquals":
		matches = func(v string) bool { return anyMatch(c.Values, v) != negated }
	default:
		r.Account.Defect("the sandbox does not model the condition operator %s", c.Operator)
		return false
	}
	switch {
	case len(values) == 0:
		return all || ifExists || negated && !some
	case some:
		return slices.ContainsFunc(values, matches)
	default:
		return !slices.ContainsFunc(values, func(v string) bool { return !matches(v) })
	}
}

func anyMatch(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(pattern, text) })
}

// Match reports whether text fits a pattern in which * is any run of
// characters and ? is any one, as in IAM policies and EC2 filters.
func Match(pattern, text string) bool {
	p, t, star, resume := 0, 0, -1, 0
	for t < len(text) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, t
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == text[t]):
			p++
			t++
		case star >= 0:
			resume++
			p, t = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}

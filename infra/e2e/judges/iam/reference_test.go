//go:build e2e

package iam_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nodedrover/drover/infra/e2e/internal/bed"
)

// An actionEntry is what the reference says of an action.
type actionEntry struct {
	// Keys are the condition keys that the action has on any resource.
	Keys  []string
	Types []typeEntry
}

// A typeEntry is one of an action's resource types.
type typeEntry struct {
	Name string
	// Keys are in the action's row for this type, and TypeKeys in the type's own.
	Keys, TypeKeys []string
	// Matches are those of the statement's resources that cover the type.
	Matches []string
}

// A keyEntry is what the reference says of a condition key.
type keyEntry struct {
	Type   string
	Global bool
}

type actionQuestion struct {
	Action    string `json:"action"`
	Resources list   `json:"resources"`
}

// objections returns all that the reference does not confirm in the statements.
func objections(b *bed.Bed, statements []statement) []string {
	var questions []actionQuestion
	var keyNames []string
	for _, s := range statements {
		for _, action := range s.Action {
			questions = append(questions, actionQuestion{action, s.Resource})
		}
		keyNames = append(keyNames, s.keys()...)
	}
	keys := map[string]*keyEntry{}
	for i, entry := range ask[*keyEntry](b, "key", keyNames) {
		keys[keyNames[i]] = entry
	}
	entries := ask[*actionEntry](b, "action", questions)

	var found []string
	for _, s := range statements {
		own := entries[:len(s.Action)]
		entries = entries[len(s.Action):]
		found = append(found, checkOperators(s, keys)...)
		found = append(found, checkResources(s, own)...)
		for i, action := range s.Action {
			found = append(found, checkAction(s, action, own[i], keys)...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func (s statement) keys() []string {
	var keys []string
	for _, byKey := range s.Condition {
		keys = slices.AppendSeq(keys, maps.Keys(byKey))
	}
	return keys
}

// checkOperators wants a set operator on the keys that hold lists, and on no others.
func checkOperators(s statement, keys map[string]*keyEntry) []string {
	var found []string
	for operator, byKey := range s.Condition {
		for key := range byKey {
			if keys[key] == nil {
				found = append(found, "there is no condition key "+key)
				continue
			}
			isList := strings.HasPrefix(keys[key].Type, "ArrayOf")
			onSets := strings.HasPrefix(operator, "ForAllValues:") || strings.HasPrefix(operator, "ForAnyValue:")
			if operator != "Null" && isList != onSets {
				found = append(found, fmt.Sprintf("%s does not suit %s, whose type is %s", operator, key, keys[key].Type))
			}
		}
	}
	return found
}

// checkResources wants each resource to be of a type that one of the actions takes.
func checkResources(s statement, entries []*actionEntry) []string {
	matched := map[string]bool{"*": true}
	for _, entry := range entries {
		if entry == nil {
			continue
		}
		for _, t := range entry.Types {
			for _, resource := range t.Matches {
				matched[resource] = true
			}
		}
	}
	var found []string
	for _, resource := range s.Resource {
		if !matched[resource] {
			found = append(found, fmt.Sprintf("%s is no resource of %s", resource, strings.Join(s.Action, " or ")))
		}
	}
	return found
}

// checkAction wants the action to exist, to take one of the statement's resources,
// and to have each of its condition keys on every type that those cover.
func checkAction(s statement, action string, entry *actionEntry, keys map[string]*keyEntry) []string {
	if entry == nil {
		return []string{"there is no action " + action}
	}
	covered := slices.DeleteFunc(slices.Clone(entry.Types), func(t typeEntry) bool { return len(t.Matches) == 0 })
	if len(entry.Types) == 0 && slices.Contains(s.Resource, "*") {
		covered = []typeEntry{{Name: "*"}}
	}
	if len(covered) == 0 {
		return []string{fmt.Sprintf("%s takes none of %s", action, s.Resource)}
	}
	var found []string
	for _, t := range covered {
		// Where the action's row lists keys, they are fewer than the type's own, and exact.
		listed := t.Keys
		if len(listed) == 0 {
			listed = t.TypeKeys
		}
		listed = slices.Concat(listed, entry.Keys)
		for _, key := range s.keys() {
			if !onEveryRequest(key, keys[key]) && !lists(listed, key) {
				found = append(found, fmt.Sprintf("%s has no key %s on %s", action, key, t.Name))
			}
		}
	}
	return found
}

// onEveryRequest is true of the global keys, but for those about tags, which
// each action must support.
func onEveryRequest(key string, entry *keyEntry) bool {
	return entry != nil && entry.Global && !strings.Contains(key, "Tag")
}

// lists allows for keys that end in a tag's name, as aws:ResourceTag/${TagKey} does.
func lists(listed []string, key string) bool {
	stem, _, _ := strings.Cut(key, "/")
	return slices.ContainsFunc(listed, func(known string) bool {
		return known == key || strings.HasPrefix(known, stem+"/${")
	})
}

func TestTheReferenceConfirmsEveryStatement(t *testing.T) {
	for name, manifests := range map[string][]string{"created": createdGroups(), "adopted": adoptedGroups(), "many": manyAdoptedGroups()} {
		t.Run(name, func(t *testing.T) {
			b := bed.New(t)
			statements := synthesize(b, manifests).statements()
			for _, objection := range objections(b, statements) {
				t.Error(objection)
			}
			t.Logf("%d statements", len(statements))
		})
	}
}

// An adopted template may name anything that EC2 can launch with.
func TestEveryResourceTypeOfALaunchIsGranted(t *testing.T) {
	// AWS has shut these two services down.
	retired := []string{"elastic-gpu", "elastic-inference"}

	b := bed.New(t)
	statements := synthesize(b, adoptedGroups()).role("groups").Statement
	for _, action := range []string{"ec2:RunInstances", "ec2:CreateFleet"} {
		question := actionQuestion{Action: action}
		for _, s := range statements {
			if slices.Contains(s.Action, action) {
				question.Resources = append(question.Resources, s.Resource...)
			}
		}
		for _, kind := range ask[actionEntry](b, "action", []actionQuestion{question})[0].Types {
			if len(kind.Matches) == 0 && !slices.Contains(retired, kind.Name) {
				t.Errorf("%s is not granted on %s", action, kind.Name)
			}
		}
	}
}

func TestTheReferenceObjectsToMistakes(t *testing.T) {
	grant := func(action, resource, operator, key string) statement {
		s := statement{Action: list{action}, Resource: list{resource}}
		if key != "" {
			s.Condition = map[string]map[string]list{operator: {key: {"x"}}}
		}
		return s
	}
	bus := arn("events", "event-bus/default")
	for want, mistake := range map[string]statement{
		"there is no action ec2:RunInstance":   grant("ec2:RunInstance", "*", "", ""),
		"is no resource of ec2:RunInstances":   grant("ec2:RunInstances", arn("ec2", "instances/*"), "", ""),
		"iam:ListInstanceProfiles takes none":  grant("iam:ListInstanceProfiles", "arn:aws:iam::"+account+":instance-profile/*", "", ""),
		"there is no condition key events:src": grant("events:PutEvents", bus, "StringEquals", "events:src"),
		"does not suit events:source":          grant("events:PutEvents", bus, "StringEquals", "events:source"),
		"has no key aws:RequestTag/a on image": grant("ec2:RunInstances", "*", "StringEquals", "aws:RequestTag/a"),

		"has no key ec2:LaunchTemplate on spot-instances-request": grant("ec2:RunInstances", arn("ec2", "*"), "ArnLike", "ec2:LaunchTemplate"),
	} {
		got := strings.Join(objections(bed.New(t), []statement{mistake}), "\n")
		if !strings.Contains(got, want) {
			t.Errorf("got the objections %q, want one with %q", got, want)
		}
	}
}

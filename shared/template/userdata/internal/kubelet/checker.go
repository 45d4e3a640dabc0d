package kubelet

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A checker judges one setup for one version of kubelet.
type checker struct {
	*settings
	setup Setup
	minor int
	// origins is keyed by path in lower case, since kubelet reads a key in any case.
	origins  map[string]origin
	problems []Problem
}

func check(setup Setup, flags []flag, minor int) []Problem {
	c := &checker{settings: newSettings(), setup: setup, minor: minor, origins: map[string]origin{}}
	c.applyDocuments(flags)
	c.applyFlags(flags)
	for _, rule := range []func(*checker){
		(*checker).checkBounds, (*checker).checkGates,
		(*checker).checkLabels, (*checker).checkTaints, (*checker).checkStart,
		(*checker).checkServing, (*checker).checkLogging, (*checker).checkTracing,
		(*checker).checkImageGC, (*checker).checkImagePulls, (*checker).checkImageVerification,
		(*checker).checkShutdown, (*checker).checkPodLogs, (*checker).checkPods,
		(*checker).checkReservations, (*checker).checkEnforcement, (*checker).checkEviction,
		(*checker).checkCPUs, (*checker).checkTopology, (*checker).checkMemory, (*checker).checkReservedMemory,
	} {
		rule(c)
	}
	return c.problems
}

// An origin says who last set a field, and under what name.
type origin struct {
	source Source
	item   int
	name   string
}

// A setting is a field as a message shows it.
type setting struct {
	origin
	path string
	// value is empty when the message leaves it out.
	value string
}

// named returns the setting at a path, for a message that needs no value.
func (c *checker) named(path string) setting {
	from, set := c.origins[strings.ToLower(path)]
	if !set {
		from = origin{source: NodeDefault, name: path}
	}
	return setting{origin: from, path: path}
}

// valued returns the setting at a path, for a message that gives its value.
func (c *checker) valued(path string, value any) setting { return c.named(path).holding(value) }

func (s setting) holding(value any) setting {
	switch value := value.(type) {
	case string:
		s.value = strconv.Quote(value)
	case metav1.Duration:
		s.value = value.Duration.String()
	default:
		s.value = fmt.Sprint(value)
	}
	return s
}

// String leaves out a value of user data, which may be a secret.
func (s setting) String() string {
	switch {
	case s.source == UserData:
		return s.name + " (in userData)"
	case s.value == "":
		return s.name
	case s.source == NodeDefault:
		return s.name + " (" + s.value + ", the node's default)"
	}
	return s.name + " (" + s.value + ")"
}

// refusef records a problem with the settings among its arguments.
func (c *checker) refusef(format string, args ...any) {
	problem := Problem{Text: fmt.Sprintf(format, args...), rule: format}
	for _, arg := range args {
		s, ok := arg.(setting)
		if !ok {
			continue
		}
		if s.source == NodeDefault && c.scriptsMention(s.path) {
			return
		}
		if s.source == NodeDefault && configFile.MatchString(c.setup.Scripts) {
			problem.assumesDefault = true
		}
		problem.rule += " " + s.path
		if s.source > problem.Source {
			problem.Source = s.source
			problem.Field, _, _ = strings.Cut(s.path, ".")
			problem.Item = s.item
		}
	}
	if !slices.ContainsFunc(c.problems, func(p Problem) bool { return p.rule == problem.rule }) {
		c.problems = append(c.problems, problem)
	}
}

// configFile matches the configuration that an image brings, which a script may replace.
var configFile = regexp.MustCompile(`kubelet-config\.json|/etc/kubernetes/kubelet/config`)

// scriptsMention looks for a field's name or its flag, or for a gate's name.
func (c *checker) scriptsMention(path string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(path, "featureGates."), ".")
	if strings.Contains(c.setup.Scripts, name) {
		return true
	}
	return slices.ContainsFunc(fields(), func(f field) bool {
		return f.path == name && f.flag != "" && strings.Contains(c.setup.Scripts, "--"+f.flag)
	})
}

// checkBounds applies the rules that the tags of settings give.
func (c *checker) checkBounds() {
	for _, f := range fields() {
		value := reflect.Indirect(f.in(c.settings))
		if !value.IsValid() {
			continue
		}
		if f.enum != nil && !slices.Contains(f.enum, value.String()) {
			choices := strings.TrimPrefix(strings.Join(f.enum, ", "), ", ")
			c.refusef("%s must be one of %s", c.valued(f.path, value.Interface()), choices)
		}
		if !f.inRange(value) {
			c.refusef("%s must be %s", c.valued(f.path, value.Interface()), f.describeRange())
		}
	}
}

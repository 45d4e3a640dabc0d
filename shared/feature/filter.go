package feature

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodedrover/drover/shared/feature/nfd"
	"github.com/nodedrover/drover/shared/platform/names"
)

const maxAnnotation = 1024

// An entry is one key and value of one kind of output.
type entry struct{ kind, key, value string }

// A filter drops the output that may not, or cannot, go on a Node.
type filter struct {
	settings  nfd.Settings
	whitelist *regexp.Regexp
	// judged remembers the objections, since most nodes have the same entries.
	judged map[entry]string
}

func newFilter(s nfd.Settings) filter {
	whitelist, _ := regexp.Compile(s.LabelWhiteList) // The manifests' reader has refused a bad one.
	return filter{settings: s, whitelist: whitelist, judged: map[entry]string{}}
}

func (f filter) apply(o *nfd.Output) (problems []string) {
	drop := func(e entry) bool {
		objection, ok := f.judged[e]
		if !ok {
			objection = f.objection(e)
			f.judged[e] = objection
		}
		if objection != "" {
			problems = append(problems, fmt.Sprintf("%s %.300q is dropped: %s", e.kind, e.key, objection))
		}
		return objection != ""
	}
	r := f.settings.Restrictions
	for _, output := range []struct {
		kind    string
		entries map[string]string
		off     bool
	}{{"label", o.Labels, r.DisableLabels}, {"annotation", o.Annotations, r.DisableAnnotations}, {"resource", o.ExtendedResources, r.DisableExtendedResources}} {
		for key, value := range output.entries {
			if output.off || drop(entry{output.kind, key, value}) {
				delete(output.entries, key)
			}
		}
	}
	o.Taints = slices.DeleteFunc(o.Taints, func(t nfd.Taint) bool {
		return !f.settings.EnableTaints || drop(entry{"taint", t.Key, t.Value + ":" + t.Effect})
	})
	slices.Sort(problems)
	return problems
}

func (f filter) objection(e entry) string {
	if problems := content.IsLabelKey(e.key); len(problems) > 0 {
		return problems[0]
	}
	namespace, name, spaced := strings.Cut(e.key, "/")
	if !spaced {
		namespace = ""
		name = e.key
	}
	switch {
	case !spaced && (e.kind == "taint" || e.kind == "resource"):
		return "its key has no namespace"
	case f.denied(e.kind, namespace):
		return "the namespace " + namespace + " is denied"
	case e.kind == "label" && f.whitelist != nil && !f.whitelist.MatchString(name):
		return "labelWhiteList does not match it"
	}
	return valueObjection(e)
}

func (f filter) denied(kind, namespace string) bool {
	under := func(domain string) bool { return strings.HasSuffix("."+namespace, "."+domain) }
	switch label := kind == "label"; {
	case namespace+"/" == names.Prefix:
		return true // A rule must not be able to start a drain, or forge drover's marks.
	case under(strings.TrimSuffix(nfd.Prefix, "/")), label && (under("profile.node.kubernetes.io") || slices.Contains(f.settings.ExtraLabelNs, namespace)):
		return false
	case under("kubernetes.io"):
		return true
	default:
		return label && slices.ContainsFunc(f.settings.DenyLabelNs, func(pattern string) bool {
			suffix, wild := strings.CutPrefix(pattern, "*")
			return pattern == namespace || (wild && strings.HasSuffix(namespace, suffix))
		})
	}
}

func valueObjection(e entry) string {
	switch e.kind {
	case "annotation":
		if len(e.value) > maxAnnotation {
			return fmt.Sprintf("its value has more than %d bytes", maxAnnotation)
		}
		return ""
	case "resource":
		// The API server would refuse the Node's whole status over any other.
		if q, err := resource.ParseQuantity(e.value); err != nil || q.Sign() < 0 || q.MilliValue()%1000 != 0 {
			return fmt.Sprintf("%.80q is not a quantity that is whole and not negative", e.value)
		}
		return ""
	case "taint":
		at := strings.LastIndex(e.value, ":")
		if effect := e.value[at+1:]; !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) {
			return fmt.Sprintf("the effect %.80q is unknown", effect)
		}
		e.value = e.value[:at]
	}
	return strings.Join(content.IsLabelValue(e.value), "; ")
}

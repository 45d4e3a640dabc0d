package userdata

import (
	"regexp"
	"strings"

	"github.com/nodedrover/drover/shared/template/userdata/internal/kubelet"
	"github.com/nodedrover/drover/shared/template/userdata/internal/mimedoc"
)

func (n *node) warnOverridden(key string) {
	n.warnf("userData sets %s, but drover's wins: remove it, and make the setting in the class or the group if you need it", key)
}

// reviewOverrides warns of each kubelet setting that is made twice.
func (n *node) reviewOverrides() {
	if n.setup == nil {
		return
	}
	for _, override := range kubelet.Overrides(*n.setup) {
		switch loser := override.Loser; {
		case loser.Source == kubelet.Class:
			n.warnOverriding(override.Winner)
		case loser.Flag == "":
			n.warnOverridden("spec.kubelet.config." + loser.Path)
		default:
			n.warnOverridden(describeFlag(loser))
		}
	}
}

// warnOverriding is for a flag, which kubelet prefers to its configuration.
func (n *node) warnOverriding(flag kubelet.Assignment) {
	source := "a NodeConfig in userData"
	if flag.Source == kubelet.GroupFlags {
		source = "kubeletFlags of NodeGroup " + n.Group.Name
	}
	n.warnf("%s has %s, which overrides the value that drover writes", source, describeFlag(flag))
}

func describeFlag(flag kubelet.Assignment) string {
	if flag.Flag == "--node-labels" {
		return "the label " + flag.Key
	}
	return "the flag " + flag.Flag
}

// A script cannot be understood without running it, so what follows looks only
// for names.

var commentLine = regexp.MustCompile(`(?m)^\s*#.*$`)

func withoutComments(script string) string { return commentLine.ReplaceAllString(script, "") }

// scriptLines returns what the user's scripts and cloud-config parts say.
func scriptLines(parts []mimedoc.Part) string {
	var lines strings.Builder
	for _, part := range parts {
		if text, err := part.Content(); err == nil && part.MediaType() != nodeConfigType {
			lines.WriteString(withoutComments(text) + "\n")
		}
	}
	return lines.String()
}

func (n *node) scriptsMatch(pattern string) bool {
	return regexp.MustCompile(pattern).MatchString(n.setup.Scripts)
}

// reviewScriptOptions is for user data that runs the bootstrap script itself.
// It ignores case, as PowerShell does.
func (n *node) reviewScriptOptions(options []string) {
	for _, option := range options {
		if n.scriptsMatch(`(?i)\s` + option + `\b`) {
			n.warnOverridden(option)
		}
	}
}

func (n *node) reviewScriptVariables(names []string) {
	for _, name := range names {
		if strings.Contains(n.setup.Scripts, name+"=") {
			n.warnOverridden(name)
		}
	}
}

// reviewConfigEdits warns of a script that writes a field to kubelet's file,
// where drover's flag for that field beats it.
func (n *node) reviewConfigEdits() {
	if !strings.Contains(n.setup.Scripts, "kubelet-config.json") {
		return
	}
	for _, ours := range n.setup.Assignments() {
		// A flag adds to the file's feature gates, and does not replace them.
		if ours.Path == ours.Flag || ours.Path == "featureGates" {
			continue
		}
		if n.scriptsMatch(`\b` + regexp.QuoteMeta(ours.Path) + `\b`) {
			n.warnOverridden(ours.Path + " in kubelet-config.json")
		}
	}
}

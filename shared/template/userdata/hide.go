package userdata

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Mask hides the user's own lines of decoded user data, which may hold secrets.
// Equal lines get equal numbers, in all the texts that one Mask is given, so a
// diff of masked texts still shows what changed. A digest in their place would
// let anybody test guesses at a password.
type Mask struct {
	seen []string
}

// All hides every line, for user data that drover had no hand in.
func (m *Mask) All(text string) string {
	return m.hide(strings.Split(text, "\n"), func(int) bool { return false })
}

// Own hides all but the lines that drover wrote, in user data that it rendered.
func (m *Mask) Own(text string) string {
	lines := strings.Split(text, "\n")
	switch {
	case strings.HasPrefix(text, "MIME-Version:"):
		first := lastPart(lines)
		return m.hide(lines, func(i int) bool { return i >= first })
	case strings.HasPrefix(text, "<powershell>"):
		end := slices.Index(lines, "</powershell>")
		return m.hide(lines, func(i int) bool { return i == end-1 && strings.HasPrefix(lines[i], windowsCall) })
	}
	shown := bottlerocketLines(lines)
	return m.hide(lines, func(i int) bool { return shown[i] })
}

func (m *Mask) hide(lines []string, shown func(int) bool) string {
	masked := slices.Clone(lines)
	for i, line := range lines {
		if line == "" || shown(i) {
			continue
		}
		if !slices.Contains(m.seen, line) {
			m.seen = append(m.seen, line)
		}
		masked[i] = fmt.Sprintf("(hidden line %d)", slices.Index(m.seen, line)+1)
	}
	return strings.Join(masked, "\n")
}

const windowsCall = `& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1" -EKSClusterName '`

// ownPart matches the whole of the part that drover adds on AL2 or AL2023. A version
// may have been rendered for the Custom family, whose last part is the user's.
var ownPart = regexp.MustCompile(`^--\S+\nContent-Type: [^\n]+\n\n(?:` +
	`#!/bin/bash -xe\nexec > [^\n]+\n/etc/eks/bootstrap\.sh '[^\n]+\n(?:  --[^\n]+\n)+` +
	`|apiVersion: node\.eks\.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster:\n    apiServerEndpoint: [^\n]+\n(?:(?:    [^\n]*|  instance:|  kubelet:)\n)+` +
	`)\n--\S+--\n?$`)

// lastPart returns the line at which drover's part begins, or len(lines) when there is none.
func lastPart(lines []string) int {
	for i := len(lines) - 1; i >= 0; i-- {
		if strings.HasPrefix(lines[i], "--") && ownPart.MatchString(strings.Join(lines[i:], "\n")) {
			return i
		}
	}
	return len(lines)
}

var (
	ownBottlerocketKey = regexp.MustCompile(`^(?:api-server|cluster-certificate|cluster-name|cluster-dns-ip|max-pods|` +
		`eviction-max-pod-grace-period|image-gc-(?:high|low)-threshold-percent|cpu-cfs-quota-enforced) = `)
	ownBottlerocketTable = regexp.MustCompile(`^\[settings\.kubernetes\.(?:node-labels|node-taints|(?:system|kube)-reserved|eviction-(?:hard|soft|soft-grace-period))\]$`)
)

// bottlerocketLines marks the settings that drover writes. Its TOML has one setting a line.
func bottlerocketLines(lines []string) []bool {
	shown := make([]bool, len(lines))
	table := ""
	for i, line := range lines {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			table = line
		}
		inKubernetes := table == "[settings.kubernetes]" && (line == table || ownBottlerocketKey.MatchString(line))
		shown[i] = inKubernetes || ownBottlerocketTable.MatchString(table)
	}
	return shown
}

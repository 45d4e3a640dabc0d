package userdata

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/nodedrover/drover/shared/template/userdata/internal/mimedoc"
)

const (
	scriptType      = "text/x-shellscript"
	cloudConfigType = "text/cloud-config"
	nodeConfigType  = "application/node.eks.aws"
)

var (
	cloudConfigStart = regexp.MustCompile(`^\s*#cloud-config(\s|$)`)
	bootstrapCall    = regexp.MustCompile(`(?m)^\s*(?:(?:sudo|bash|exec) +)*` + regexp.QuoteMeta(bootstrapScript) + `\b`)
)

// ownParts returns the class's user data as MIME parts.
func (n *node) ownParts() ([]mimedoc.Part, error) {
	if strings.TrimSpace(n.own) == "" {
		return nil, nil
	}
	if !mimedoc.Starts(n.own) {
		return []mimedoc.Part{n.barePart()}, nil
	}
	parts, err := mimedoc.Parse(n.own)
	if err != nil {
		return nil, fmt.Errorf("userData is not a valid MIME document: %w", err)
	}
	for i, part := range parts {
		if part.MediaType() != nodeConfigType && !mimedoc.ASCII(part.Body) {
			n.warnf("part %d of userData is not ASCII, and cloud-init may garble it: encode the part in base64", i+1)
		}
	}
	return parts, nil
}

// barePart labels user data that is not a MIME document.
func (n *node) barePart() mimedoc.Part {
	text := strings.ReplaceAll(n.own, "\r\n", "\n")
	switch {
	case cloudConfigStart.MatchString(text):
		return mimedoc.Text(cloudConfigType, text)
	case strings.HasPrefix(text, "#!"), strings.HasPrefix(text, "#cloud-"):
		return mimedoc.Text(scriptType, text)
	case meantAsNodeConfig(text):
		return mimedoc.Raw(nodeConfigType, text)
	}
	n.warnf("userData is sent as a script, but it does not start with #!, so cloud-init may not run it")
	return mimedoc.Text(scriptType, text)
}

func runsBootstrapScript(part mimedoc.Part) bool {
	text, err := part.Content()
	return err == nil && bootstrapCall.MatchString(text)
}

package userdata

import (
	"errors"
	"regexp"
	"strings"

	"github.com/nodedrover/drover/shared/template/userdata/internal/kubelet"
)

var (
	// wrapped matches a user's own block, with the EC2Launch options around it.
	wrapped       = regexp.MustCompile(`(?is)^(` + launchOptions + `)<powershell>[ \t]*\n?(.*)</powershell>(` + launchOptions + `)$`)
	powershellTag = regexp.MustCompile(`(?i)</?powershell>`)
	// otherLaunchFormat matches a batch script, or EC2Launch's YAML.
	otherLaunchFormat = regexp.MustCompile(`(?i)^\s*(?:<script>|(?:---\s+)?version:\s)`)
	// PowerShell ends a single-quoted string at a typographic quote too.
	powershellQuotes = regexp.MustCompile("['\u2018-\u201B]")
)

const launchOptions = `(?:\s|<(?:persist|detach|runAsLocalSystem|powershellArguments)>[^<]*</\w+>)*`

// windowsOptions are those that drover gives the bootstrap script.
var windowsOptions = []string{"-EKSClusterName", "-APIServerEndpoint", "-Base64ClusterCA", "-KubeletExtraArgs", "-DNSClusterIP", "-ServiceCIDR"}

// windows has EC2Launch run one block: the user's lines, then the image's
// bootstrap script.
type windows struct{}

func (f windows) render(n *node) (string, error) {
	script, options := f.unwrap(strings.ReplaceAll(n.own, "\r\n", "\n"))
	n.setup = &kubelet.Setup{Image: kubelet.Windows, Scripts: withoutComments(script)}
	call, err := f.bootstrapCall(n)
	if err != nil {
		return "", err
	}
	if otherLaunchFormat.MatchString(script) {
		return "", errors.New("userData must be PowerShell, not a <script> block or EC2Launch YAML")
	}
	if powershellTag.MatchString(script + call) {
		return "", errors.New("userData may hold <powershell> tags only as one pair around the whole script")
	}
	if strings.Contains(script, "Start-EKSBootstrap") {
		n.warnf("userData mentions Start-EKSBootstrap, which drover runs itself")
		n.reviewScriptOptions(windowsOptions)
	}
	n.reviewConfigEdits()
	if script != "" {
		// The empty line keeps a trailing backtick from joining the user's last line to ours.
		script = strings.TrimSuffix(script, "\n") + "\n\n"
	}
	return "<powershell>\n" + script + call + "\n</powershell>\n" + options, nil
}

func (windows) unwrap(text string) (script, options string) {
	if match := wrapped.FindStringSubmatch(text); match != nil {
		return match[2], strings.TrimSpace(match[1] + match[3])
	}
	return text, ""
}

// bootstrapCall always gives the service CIDR. The script would otherwise
// assume one of EKS's two default ranges, and pod DNS would fail on any other.
func (windows) bootstrapCall(n *node) (string, error) {
	if _, err := n.Cluster.services(); err != nil {
		return "", err
	}
	arguments, err := n.kubeletArguments()
	if err != nil {
		return "", err
	}
	return strings.Join([]string{
		`& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1"`,
		"-EKSClusterName", powershellQuote(n.Cluster.Name),
		"-APIServerEndpoint", powershellQuote(n.Cluster.Endpoint),
		"-Base64ClusterCA", powershellQuote(n.Cluster.CA),
		"-KubeletExtraArgs", powershellQuote(arguments),
		"-DNSClusterIP", powershellQuote(n.kubelet.ClusterDNS[0]),
		"-ServiceCIDR", powershellQuote(n.Cluster.ServiceCIDR),
	}, " "), nil
}

func powershellQuote(text string) string {
	return "'" + powershellQuotes.ReplaceAllString(text, "$0$0") + "'"
}

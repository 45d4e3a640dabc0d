package userdata

import (
	"regexp"
	"strings"

	"github.com/nodedrover/drover/shared/family"
)

var bottlerocketSettings = regexp.MustCompile(`(?m)^\s*\[?settings\.kubernetes\b`)

// WrittenFor returns the family whose way of joining a cluster somebody's encoded
// user data uses. It returns "" when that shows no way, or several. Every version
// of Windows joins alike, so Windows2022 stands for them all.
func WrittenFor(encoded string) family.Name {
	text, err := Decode(encoded)
	if err != nil {
		return ""
	}
	signs := map[family.Name]bool{
		family.AL2:          bootstrapCall.MatchString(text),
		family.AL2023:       strings.Contains(text, "node.eks.aws") || strings.Contains(text, "nodeadm"),
		family.Bottlerocket: bottlerocketSettings.MatchString(text),
		family.Windows2022:  powershellTag.MatchString(text),
	}
	var found []family.Name
	for name, shown := range signs {
		if shown {
			found = append(found, name)
		}
	}
	if len(found) != 1 {
		return ""
	}
	return found[0]
}

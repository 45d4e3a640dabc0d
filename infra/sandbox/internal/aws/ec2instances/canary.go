package ec2instances

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/ec2"
	"github.com/nodedrover/drover/shared/platform/names"
)

// DroverTag returns one of drover's tags of the instance, however its key is spelled.
func (i *Instance) DroverTag(key string) string {
	return cmp.Or(i.Tags[key], i.Tags[names.PlainTag(key)])
}

var (
	claimedSource = regexp.MustCompile(` source (lt-\w+) (\d+)$`)
	word          = regexp.MustCompile(`[\w./+-]+`)
	// taintWords are all that a family's user data needs to register one more taint.
	taintWords = []string{
		names.CanaryTaint, "NoSchedule", "key", "effect", "-",
		"registerWithTaints", "--register-with-taints", "settings.kubernetes.node-taints",
	}
)

// standsFor returns the version that a canary of v proves. That is the one that v's
// description names only if both make the same machine, and otherwise v itself.
func (e *EC2) standsFor(v ec2.Version) ec2.Version {
	claim := claimedSource.FindStringSubmatch(v.Description)
	if claim == nil {
		return v
	}
	template := e.Compute.Template(claim[1], "")
	if template == nil {
		return v
	}
	for _, source := range template.Versions {
		if strconv.FormatInt(source.Number, 10) == claim[2] && sameMachine(*v.Data, *source.Data) {
			return source
		}
	}
	return v
}

func sameMachine(canary, member types.ResponseLaunchTemplateData) bool {
	return reflect.DeepEqual(essence(canary), essence(member)) && addsOnlyTaint(words(canary.UserData), words(member.UserData))
}

// essence leaves out the user data, and what has no bearing on whether a node works.
func essence(data types.ResponseLaunchTemplateData) types.ResponseLaunchTemplateData {
	data.UserData = nil
	data.TagSpecifications = nil
	data.DisableApiTermination = nil
	data.DisableApiStop = nil
	data.CapacityReservationSpecification = nil
	data.InstanceMarketOptions = nil
	return data
}

func words(userData *string) []string {
	text, _ := base64.StdEncoding.DecodeString(aws.ToString(userData)) // EC2 has checked the encoding.
	return word.FindAllString(string(text), -1)
}

// addsOnlyTaint reports whether the canary's user data is the member's, but for the words of a taint.
func addsOnlyTaint(canary, member []string) bool {
	for _, w := range canary {
		switch {
		case len(member) > 0 && member[0] == w:
			member = member[1:]
		case !slices.Contains(taintWords, w):
			return false
		}
	}
	return len(member) == 0
}

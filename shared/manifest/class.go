package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/yamldoc"
)

func (r *reader) readClass(o object) {
	spec := o.Field("spec")
	class := config.NodeClass{Name: o.name}
	spec.Decode(&class, kubeletForm)

	checkName(o.metadata("name"))
	checkImageTerms(spec.Field("amiSelectorTerms"))
	checkClassSelectors(spec)
	checkIdentity(spec)
	checkInstanceTags(spec.Field("tags"))
	checkDisks(spec.Field("blockDeviceMappings"), class.BlockDeviceMappings)
	checkInterfaces(spec.Field("networkInterfaces"), class.NetworkInterfaces)
	if tracking := spec.Field("connectionTracking"); tracking.Present() {
		needOne(tracking, "tcpEstablishedTimeout", "udpStreamTimeout", "udpTimeout")
	}
	checkKubelet(spec.Field("kubelet"))

	resolveFamily(spec, &class)
	traits := family.Of(class.AMIFamily)
	checkKubeletSupport(spec.Field("kubelet"), class.Kubelet, traits)
	if class.RAID0() && !traits.RAID0 {
		spec.Field("instanceStorePolicy").Errorf("%s nodes do not set up RAID0", traits.Name)
	}
	r.config.NodeClasses = append(r.config.NodeClasses, class)
	r.classes = append(r.classes, spec)
}

func resolveFamily(spec *yamldoc.Value, class *config.NodeClass) {
	v := spec.Field("amiFamily")
	terms := spec.Field("amiSelectorTerms")
	i := slices.IndexFunc(class.AMISelectorTerms, func(t config.AMITerm) bool { return t.Alias != nil })
	if !terms.Sound() || !terms.Filled() {
		return
	}
	if i < 0 {
		if !v.Present() {
			v.Errorf("required when amiSelectorTerms has no alias")
		}
		return
	}
	switch {
	case !v.Present():
		class.AMIFamily = class.AMISelectorTerms[i].Alias.Family
	case class.AMIFamily != family.Custom && class.AMIFamily != class.AMISelectorTerms[i].Alias.Family:
		alias := class.AMISelectorTerms[i].Alias
		v.Errorf("must be %s or Custom with the alias %s", alias.Family, alias)
	}
}

func checkIdentity(spec *yamldoc.Value) {
	check := func(v *yamldoc.Value, name shape) {
		switch {
		case v.IsScalar() && v.Text() == "":
			v.Rejectf("must not be empty")
		case placeholder.MatchString(v.Text()):
			warnPlaceholder(v)
		default:
			name.check(v)
		}
	}
	check(spec.Field("role"), roleWithPath)
	check(spec.Field("instanceProfile"), profileName)
	exactlyOne(spec, "role", "instanceProfile")
}

// These names go into the functions' IAM policies, where * and ? are wildcards.
var (
	roleWithPath = shapeOf(`/?([\w+=,.@-]+/)*[\w+=,.@-]{1,64}`, "an IAM name, not an ARN: at most 64 letters, digits and +=,.@_-")
	profileName  = shapeOf(`[\w+=,.@-]{1,128}`, "an IAM name, not an ARN: at most 128 letters, digits and +=,.@_-")
)

var placeholder = regexp.MustCompile(`\$\{\w+\}`)

// warnPlaceholder catches one of Karpenter's examples that skipped envsubst.
func warnPlaceholder(v *yamldoc.Value) {
	if found := placeholder.FindString(v.Text()); found != "" {
		v.Warnf("%s is taken as it stands: drover substitutes no variables", found)
	}
}

func checkInstanceTags(tags *yamldoc.Value) {
	reserved := []string{"eks:eks-cluster-name", "karpenter.sh/nodepool", "karpenter.sh/nodeclaim", "karpenter.k8s.aws/ec2nodeclass"}
	prefixes := []string{"kubernetes.io/cluster", names.Prefix, "aws:"}
	for key, v := range tags.Entries() {
		switch {
		case key == "":
			v.Errorf("a tag's key must not be empty")
		case slices.Contains(reserved, key), slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(key, p) }):
			v.Errorf("this tag is reserved")
		case len([]rune(key)) > 128 || len([]rune(v.Text())) > 256:
			v.Errorf("EC2 takes at most 128 characters in a tag's key and 256 in its value")
		}
	}
}

func checkDisks(list *yamldoc.Value, mappings []config.BlockDeviceMapping) {
	devices := firsts{}
	var root *yamldoc.Value
	for i, v := range list.Items() {
		devices.add(mappings[i].DeviceName, v.Field("deviceName"))
		if mappings[i].RootVolume && root != nil {
			v.Field("rootVolume").Errorf("only one mapping may be the root volume, and the one at %s is", root.Position())
		} else if mappings[i].RootVolume {
			root = v
		}
		ebs := v.Field("ebs")
		needOne(ebs, "volumeSize", "snapshotID")
		if size := ebs.Field("volumeSize"); size.Present() && !validVolumeSize(size.Text()) {
			size.Want("a whole size of 1-59000Gi, 1-64000G, 1-58Ti or 1-64T")
		}
		if rate := ebs.Field("volumeInitializationRate"); rate.Present() && !ebs.Field("snapshotID").Filled() {
			rate.Errorf("needs a snapshotID")
		}
	}
}

func validVolumeSize(text string) bool {
	text = strings.TrimSpace(text)
	digits := strings.TrimRight(text, "GTi")
	n, err := strconv.Atoi(digits)
	return err == nil && n >= 1 && n <= map[string]int{"Gi": 59000, "G": 64000, "Ti": 58, "T": 64}[text[len(digits):]]
}

func checkInterfaces(list *yamldoc.Value, interfaces []config.NetworkInterface) {
	if len(interfaces) == 0 || !list.Sound() {
		return
	}
	seen := firsts{}
	for i, n := range interfaces {
		seen.add(fmt.Sprintf("card %d, device %d", n.NetworkCardIndex, n.DeviceIndex), list.Index(i))
		if n.EFAOnly() {
			seen.add(fmt.Sprintf("efa-only on card %d", n.NetworkCardIndex), list.Index(i))
		}
	}
	if !slices.Contains(interfaces, config.NetworkInterface{InterfaceType: "interface"}) {
		list.Errorf("needs a primary interface: networkCardIndex 0, deviceIndex 0, interfaceType interface")
	}
}

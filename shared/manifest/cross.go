package manifest

import (
	"maps"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/family"
	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/yamldoc"
)

// crossCheck makes the checks that span objects.
func (r *reader) crossCheck() {
	for i, spec := range r.groups {
		if group := &r.config.NodeGroups[i]; !group.Adopted() && group.NodeClass != "" {
			r.checkClassUse(spec, group)
		}
	}
	r.checkClaims()
	r.checkDocumentNames()
	r.checkBuilds()
}

func (r *reader) checkClassUse(spec *yamldoc.Value, group *config.NodeGroup) {
	class := r.config.NodeClass(group.NodeClass)
	if class == nil {
		var known []string
		for _, class := range r.config.NodeClasses {
			known = append(known, class.Name)
		}
		if !r.partial {
			spec.Field("nodeClass").Errorf("no EC2NodeClass is named %s%s",
				yamldoc.Quote(group.NodeClass), yamldoc.Suggest(group.NodeClass, known))
		}
		return
	}
	if traits := family.Of(class.AMIFamily); len(group.KubeletFlags) > 0 && traits.Name == class.AMIFamily && !traits.Kubelet.Flags {
		spec.Field("kubeletFlags").Errorf("the class %s is %s, whose user data takes no kubelet flags", class.Name, traits.Name)
	}
	if group.CapacityType == config.Reserved {
		if len(class.CapacityReservationSelectorTerms) == 0 {
			spec.Field("capacityType").Errorf("reserved needs capacityReservationSelectorTerms in the class %s", class.Name)
		} else if !r.config.Cluster.CapacityReservations {
			spec.Field("capacityType").Errorf("reserved cannot work while the Cluster has capacityReservations: false")
		}
	}
}

// checkClaims refuses two NodeGroups that are sure to want one Auto Scaling
// group. Selections by different tags can overlap too, but only the account
// can tell.
func (r *reader) checkClaims() {
	groups := r.config.NodeGroups
	claimed := map[string]string{}
	for _, group := range groups {
		if !group.Adopted() && r.cluster != nil {
			claimed[names.AutoScalingGroup(r.config.Cluster.Name, group.Name)] = group.Name
		}
	}
	for i, group := range groups {
		v := r.groups[i].Field("adopt")
		if !group.Adopted() || !v.Sound() {
			continue
		}
		if owner, taken := claimed[group.Adopt.Name]; taken {
			v.Errorf("the Auto Scaling group %s already belongs to the NodeGroup %s", yamldoc.Quote(group.Adopt.Name), owner)
		} else if group.Adopt.Name != "" {
			claimed[group.Adopt.Name] = group.Name
		}
		for _, earlier := range groups[:i] {
			if earlier.Adopted() && len(group.Adopt.Tags) > 0 && maps.Equal(earlier.Adopt.Tags, group.Adopt.Tags) {
				v.Errorf("the NodeGroup %s already adopts the groups with these tags", earlier.Name)
				break
			}
		}
	}
}

// checkDocumentNames refuses two scripts under one name, since an account has
// one SSM document of each name.
func (r *reader) checkDocumentNames() {
	scripts := map[string]*yamldoc.Value{}
	for _, spec := range r.groups {
		for _, document := range spec.Field("ssmDocuments").Items() {
			name := document.Field("name").Text()
			commands := document.Field("commands")
			if !commands.Filled() {
				continue
			}
			switch first := scripts[name]; {
			case first == nil:
				scripts[name] = commands
			case first.Text() != commands.Text():
				commands.Errorf("the document %s has other commands at %s", yamldoc.Quote(name), first.Position())
			}
		}
	}
}

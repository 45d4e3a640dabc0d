package planner

import (
	"maps"
	"slices"

	"github.com/nodedrover/drover/functions/groups/internal/action"
	"github.com/nodedrover/drover/shared/kube/nodemodel"
	"github.com/nodedrover/drover/shared/platform/names"
)

// tagLimit is the most tags that an Auto Scaling group can have.
const tagLimit = 50

// tags returns what drover wants on the group. An adopted one gets only the marks
// of ownership; a created one, as many of the others as fit beside them.
func (m *machine) tags() map[string]string {
	cluster := m.Config.Cluster.Name
	tags := map[string]string{names.TagCluster: cluster, names.TagGroup: m.Spec.Name}
	if m.Spec.Adopted() {
		tags[names.TagAdopted] = "true"
		return tags
	}
	tags[names.ClusterTag(cluster)] = "owned"
	tags[names.TagNodeClass], tags[names.TagDeletionPolicy] = m.Spec.NodeClass, string(m.Spec.DeletionPolicy)

	var optional []nodemodel.Tag
	if class := m.Config.NodeClass(m.Spec.NodeClass); class != nil {
		for _, key := range slices.Sorted(maps.Keys(class.Tags)) {
			optional = append(optional, nodemodel.Tag{Key: key, Value: class.Tags[key]})
		}
	}
	optional = append(optional, nodemodel.Tags(m.Spec, m.Build)...)
	room := tagLimit - len(tags) - m.othersTags(optional) - 1 // Release needs one more.
	for _, tag := range optional {
		if _, taken := tags[tag.Key]; !taken && room > 0 {
			tags[tag.Key] = tag.Value
			room--
		}
	}
	return tags
}

// othersTags counts the tags that people have added to a created group.
func (m *machine) othersTags(optional []nodemodel.Tag) int {
	if m.Group == nil {
		return 0
	}
	n := 0
	for key := range m.Group.Tags {
		ours := slices.Contains(m.st.Tags, key) || slices.Contains(ownershipTags(), key) || key == names.ClusterTag(m.Config.Cluster.Name)
		if !ours && !slices.ContainsFunc(optional, func(t nodemodel.Tag) bool { return t.Key == key }) {
			n++
		}
	}
	return n
}

func ownershipTags() []string {
	return []string{names.TagCluster, names.TagGroup, names.TagNodeClass, names.TagAdopted, names.TagDeletionPolicy, names.TagReleased}
}

func (m *machine) retag() {
	wanted := m.tags()
	act := action.Tag{Set: map[string]string{}}
	for key, value := range wanted {
		if got, ok := m.Group.Tags[key]; !ok || got != value {
			act.Set[key] = value
		}
	}
	keys := slices.Collect(maps.Keys(wanted))
	for _, key := range slices.Concat(m.st.Tags, []string{names.TagReleased}) {
		_, keep := wanted[key]
		if _, there := m.Group.Tags[key]; there && !keep && !slices.Contains(act.Remove, key) {
			act.Remove, keys = append(act.Remove, key), append(keys, key)
		}
	}
	slices.Sort(keys)
	m.st.Tags = keys
	if len(act.Set) > 0 {
		// IAM lets drover tag a group that is not yet its own only to claim it.
		act.Set[names.TagCluster] = wanted[names.TagCluster]
	}
	if len(act.Set)+len(act.Remove) > 0 {
		m.do(act)
	}
}

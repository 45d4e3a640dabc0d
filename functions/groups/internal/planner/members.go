package planner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodedrover/drover/shared/aws/asg"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/kube/drain"
	"github.com/nodedrover/drover/shared/kube/nodemodel"
	"github.com/nodedrover/drover/shared/kube/podrules"
	"github.com/nodedrover/drover/shared/records/groupstate"
	"github.com/nodedrover/drover/shared/template/built"
)

// outdated returns the instances that a target would replace, each judged by
// its own template, and whether any runs a version that has not been read yet.
// One that somebody else put in Standby is theirs.
func (m *machine) outdated(target groupstate.LaunchSpec) (old []asg.Member, unknown bool) {
	type judgement struct{ old, known bool }
	judged := map[asg.Ref]judgement{{}: {old: true, known: true}}
	for _, member := range m.Group.Members {
		if member.Leaving() || member.InStandby() && m.moveOf(member.ID) == nil {
			continue
		}
		j, ok := judged[member.Template]
		if !ok {
			version, known := m.version(member.Template)
			j = judgement{known && !runs(target, version), known}
			judged[member.Template] = j
		}
		if j.old {
			old = append(old, member)
		}
		unknown = unknown || !j.known
	}
	return old, unknown
}

// runs reports whether a node of that version is one that the layout would launch.
func runs(l groupstate.LaunchSpec, v built.Version) bool {
	return v.NodeHash != "" && slices.ContainsFunc(l.Templates, func(t built.Template) bool { return t.NodeHash == v.NodeHash })
}

func (m *machine) version(ref asg.Ref) (built.Version, bool) {
	layouts := []groupstate.LaunchSpec{m.st.Live, m.st.LastGood}
	if m.st.Run != nil {
		layouts = append(layouts, m.st.Run.Target)
	}
	for _, l := range layouts {
		for _, t := range l.Templates {
			if t.Ref() == ref {
				return t.Version, true
			}
		}
	}
	return m.Build.Find(ref)
}

// serving reports whether an instance is capacity that pods can count on.
func (m *machine) serving(member asg.Member, node *corev1.Node) bool {
	return member.InService() && node != nil && kube.Ready(node) && m.startupTaint(node) == "" && !drain.StatusOf(node).Forced
}

// startupTaint names one that keeps pods off a Ready node until an agent removes it.
func (m *machine) startupTaint(node *corev1.Node) string {
	for _, t := range node.Spec.Taints {
		if m.Spec != nil && t.Effect != corev1.TaintEffectPreferNoSchedule && nodemodel.StartupTaint(m.Spec, t.Key) {
			return t.Key
		}
	}
	return ""
}

// tried reports whether an instance of the group runs what the run brings.
func (m *machine) tried() bool {
	brought := m.st.Run.Target
	if changed := changes(brought, m.st.LastGood); len(changed) > 0 {
		brought.Templates = changed
	}
	return slices.ContainsFunc(m.Group.Members, func(member asg.Member) bool {
		version, _ := m.version(member.Template)
		return runs(brought, version)
	})
}

// shortfall is how much Ready, in-service capacity the group lacks.
func (m *machine) shortfall(nodes map[string]*corev1.Node) int32 {
	short := m.Group.Desired
	for _, member := range m.Group.Members {
		if m.serving(member, nodes[member.ID]) && !m.givenUp(member.ID) {
			short -= member.Weight
		}
	}
	return max(short, 0)
}

// givenUp reports whether Auto Scaling has been asked to take the instance out
// of service, which a read may not show yet.
func (m *machine) givenUp(id string) bool {
	move := m.moveOf(id)
	return move != nil && move.Reason.Replaces() && move.Stage != groupstate.Returning
}

// workload returns the pods that would have to move if their node went.
func workload(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return kube.Mirror(pod) || kube.Finished(pod) || kube.DaemonSetOf(pod) != ""
	})
}

// protector names what on a node is annotated against voluntary disruption. The
// node's pods must be in the snapshot.
func (m *machine) protector(node *corev1.Node) string {
	if node.Annotations[podrules.DoNotDisruptAnnotation] == "true" {
		return "node " + node.Name + " is annotated " + podrules.DoNotDisruptAnnotation
	}
	for _, pod := range m.Pods[node.Name].Value {
		if pod.Annotations[podrules.DoNotDisruptAnnotation] == "true" && !kube.Finished(pod) && pod.DeletionTimestamp == nil {
			return "pod " + pod.Namespace + "/" + pod.Name + " on node " + node.Name + " is annotated " + podrules.DoNotDisruptAnnotation
		}
	}
	return ""
}

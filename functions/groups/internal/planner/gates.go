package planner

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/nodedrover/drover/functions/groups/internal/facts"
	"github.com/nodedrover/drover/shared/image/ami"
	"github.com/nodedrover/drover/shared/image/quarantine"
	"github.com/nodedrover/drover/shared/records/groupstate"
)

// The gates below say whether the rollout may go on. One that says no has put
// the reason in the state, or has asked for a fact.

// quarantine returns the stored entries, and those that this group is about to add.
func (m *machine) quarantine() (set quarantine.Set, known bool) {
	set, known = fact(m, m.Quarantine, facts.NeedQuarantine)
	set = slices.Clip(set) // Other groups' decisions share it.
	for _, verdict := range m.st.Outbox.Condemned {
		set = append(set, verdict.Entry)
	}
	return set, known
}

// barred returns the quarantine entry that condemns part of a layout.
func (m *machine) barred(l groupstate.LaunchSpec) (entry quarantine.Entry, barred, known bool) {
	set, known := m.quarantine()
	for _, t := range l.Templates {
		if entry, ok := set.Image(t.ImageID); ok {
			return entry, true, true
		}
		if entry, ok := set.Template(t.Hash); ok {
			return entry, true, true
		}
	}
	return quarantine.Entry{}, false, known
}

func (m *machine) allowed(target groupstate.LaunchSpec) bool {
	entry, barred, known := m.barred(target)
	if barred {
		m.st.Phase = groupstate.Held
		m.next("waiting for a newer change, as %s %s is %s", entry.Kind, entry.ID, entry)
	}
	return known && !barred
}

// mayStart gates all that is new: a canary, a promotion and a batch.
func (m *machine) mayStart() bool {
	if m.st.Paused {
		m.next("paused; `drover resume` goes on")
		return false
	}
	info, ok := fact(m, m.Cluster, facts.NeedCluster)
	if ok && !info.Active() {
		m.next("waiting for the cluster, which is %s", info.Status)
		return false
	}
	return ok
}

func (m *machine) mayPromote(target groupstate.LaunchSpec) bool {
	if !m.mayStart() {
		return false
	}
	if skew := m.skew(target); skew != "" {
		m.block("%s", skew)
		return false
	}
	return m.noRefresh() && m.alarmsQuiet()
}

// skew says which image the control plane would not accept. The cluster must be
// in the snapshot.
func (m *machine) skew(l groupstate.LaunchSpec) string {
	for _, t := range l.Templates {
		if err := ami.CheckSkew(t.Kubelet, m.Cluster.Value.Version); err != nil {
			return "image " + t.ImageID + " has " + err.Error()
		}
	}
	return ""
}

func (m *machine) noRefresh() bool {
	refreshing, ok := fact(m, m.Refreshing, facts.NeedRefreshing)
	if refreshing {
		m.next("waiting for somebody's instance refresh to end")
	}
	return ok && !refreshing
}

// ringing returns the first of the group's alarms that is in ALARM. One with too
// little data is quiet: that is how a count of errors looks when there are none.
func (m *machine) ringing() (alarm string, known bool) {
	if len(m.Spec.Rollout.Alarms) == 0 {
		return "", true
	}
	states, known := fact(m, m.Alarms, facts.NeedAlarms)
	for _, name := range m.Spec.Rollout.Alarms {
		if states[name] == "ALARM" {
			return name, true
		}
	}
	for _, name := range m.Spec.Rollout.Alarms {
		if known && states[name] == "" {
			m.block("there is no CloudWatch alarm named %q", name)
			return "", false
		}
	}
	return "", known
}

func (m *machine) alarmsQuiet() bool {
	alarm, known := m.ringing()
	if alarm != "" {
		m.block("alarm %q is in ALARM, and was before this step", alarm)
	}
	return known && alarm == ""
}

// canLaunch reports whether the group would replace an instance in Standby.
func (m *machine) canLaunch() bool {
	for _, process := range []string{"Launch", "Terminate"} {
		if m.suspended(process) {
			m.block("the group's %s process is suspended", process)
			return false
		}
	}
	return true
}

func (m *machine) suspended(process string) bool {
	return slices.ContainsFunc(m.Group.ASG.SuspendedProcesses, func(p types.SuspendedProcess) bool { return aws.ToString(p.ProcessName) == process })
}

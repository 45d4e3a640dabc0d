package kube

import (
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/platform/names"
)

// RoleName names drover's ClusterRole and its binding.
const RoleName = "drover"

// ClusterRole returns all that the functions may do in the cluster.
func ClusterRole() *rbacv1.ClusterRole {
	return &rbacv1.ClusterRole{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
		ObjectMeta: metav1.ObjectMeta{Name: RoleName},
		Rules: []rbacv1.PolicyRule{
			allow("", "nodes", "get", "list", "patch"),
			allow("", "events", "create"),
			// Deleting is for a forced drain whose deadline a budget would outlast, and for
			// a pod that crash-loops on a suspect node behind its own unmet budget.
			allow("", "pods", "list", "delete"),
			allow("", "pods/eviction", "create"),
			// To name the budget that blocks a drain.
			allow("policy", "poddisruptionbudgets", "list"),
			// To tell whether load balancers send traffic to the nodes.
			allow("", "services", "list"),
			// To wait for volumes to detach, and to keep room in their zones.
			allow("storage.k8s.io", "volumeattachments", "list"),
			allow("", "persistentvolumes", "list"),
			// To check that a canary runs its DaemonSets.
			allow("apps", "daemonsets", "list"),
			// To tell whether a pod would be replaced, before its node is scaled down.
			allow("", "replicationcontrollers", "list"),
			allow("apps", "replicasets", "list"),
			allow("apps", "statefulsets", "list"),
			allow("batch", "jobs", "list"),
			// To read feature rules and features, and to publish what they yield.
			allow("nfd.k8s-sigs.io", "nodefeatures", "list"),
			allow("nfd.k8s-sigs.io", "nodefeaturerules", "list"),
			allow("nfd.k8s-sigs.io", "nodefeaturegroups", "list"),
			allow("nfd.k8s-sigs.io", "nodefeaturegroups/status", "patch"),
			allow("", "namespaces", "list"),
			allow("", "nodes/status", "patch"),
		},
	}
}

// ClusterRoleBinding gives the role to the group in the functions' access entries.
func ClusterRoleBinding() *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRoleBinding"},
		ObjectMeta: metav1.ObjectMeta{Name: RoleName},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: RoleName},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: names.KubernetesGroup}},
	}
}

func allow(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

package fit

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/template/allocatable"
)

// A Pod is one that is on a host, or wants one.
type Pod struct {
	*corev1.Pod
	// Shape is shared by the pods that differ in nothing but their requests.
	Shape    *Shape
	requests []int64
}

// A Shape is all that decides where a pod may go, but for its size.
type Shape struct {
	example  *corev1.Pod
	affinity nodeaffinity.RequiredNodeAffinity
	volumes  []*corev1.NodeSelector
	ports    []corev1.ContainerPort

	repels, seeks []*counter
	spreads       []spread
	// counted are the counters whose selectors match these pods.
	counted []*counter
	// objections remembers what each Node's own labels and taints have against it.
	objections map[*corev1.Node]string
}

// Request returns what the pod asks of a resource, in thousandths.
func (c *Cluster) Request(p *Pod, name corev1.ResourceName) int64 {
	if i := slices.Index(c.resources, name); i >= 0 && i < len(p.requests) {
		return p.requests[i]
	}
	return 0
}

func (c *Cluster) newPod(pod *corev1.Pod, shapes map[string]*Shape, telling map[string]bool, volumes map[string]*corev1.NodeSelector) *Pod {
	p := &Pod{Pod: pod, requests: make([]int64, len(c.resources), len(c.resources)+1)}
	requests := allocatable.Requests(pod)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		i := slices.Index(c.resources, name)
		if i < 0 {
			i, c.resources, p.requests = len(c.resources), append(c.resources, name), append(p.requests, 0)
		}
		quantity := requests[name]
		p.requests[i] = quantity.MilliValue()
	}
	s := Shape{example: pod, ports: hostPorts(pod)}
	for _, claim := range kube.Claims(pod) {
		if where := volumes[claim]; where != nil {
			s.volumes = append(s.volumes, where)
		}
	}
	key := s.key(telling)
	if p.Shape = shapes[key]; p.Shape == nil {
		s.affinity, s.objections = nodeaffinity.GetRequiredNodeAffinity(pod), map[*corev1.Node]string{}
		p.Shape, shapes[key], c.shapes = &s, &s, append(c.shapes, &s)
	}
	return p
}

// key spells the shape, with only the labels that some selector asks about.
func (s *Shape) key(telling map[string]bool) string {
	spec := &s.example.Spec
	reduced := corev1.PodSpec{
		NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations, TopologySpreadConstraints: spec.TopologySpreadConstraints,
		Containers: []corev1.Container{{Name: s.example.Namespace, Ports: s.ports}},
	}
	for _, key := range slices.Sorted(maps.Keys(s.example.Labels)) {
		if telling[key] {
			reduced.Containers[0].Args = append(reduced.Containers[0].Args, key, s.example.Labels[key])
		}
	}
	for _, where := range s.volumes {
		reduced.Containers[0].Command = append(reduced.Containers[0].Command, where.String())
	}
	if kube.DaemonSetOf(s.example) != "" && spec.Affinity != nil {
		// A DaemonSet ties each of its pods to a node by name.
		reduced.Affinity = &corev1.Affinity{PodAntiAffinity: spec.Affinity.PodAntiAffinity}
		reduced.Hostname = kube.DaemonSetOf(s.example)
	}
	key, _ := reduced.Marshal() // Generated code, which cannot fail.
	return string(key)
}

func hostPorts(pod *corev1.Pod) (ports []corev1.ContainerPort) {
	add := func(container *corev1.Container) {
		for _, port := range container.Ports {
			if pod.Spec.HostNetwork && port.HostPort == 0 {
				port.HostPort = port.ContainerPort // As admission does, for a DaemonSet's template.
			}
			if port.HostPort > 0 {
				ports = append(ports, port)
			}
		}
	}
	for i := range pod.Spec.Containers {
		add(&pod.Spec.Containers[i])
	}
	for i := range pod.Spec.InitContainers {
		if sidecar := pod.Spec.InitContainers[i].RestartPolicy; sidecar != nil && *sidecar == corev1.ContainerRestartPolicyAlways {
			add(&pod.Spec.InitContainers[i])
		}
	}
	return ports
}

func clash(a, b corev1.ContainerPort) bool {
	anywhere := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	tcp := func(p corev1.Protocol) bool { return p == "" || p == corev1.ProtocolTCP }
	return a.HostPort == b.HostPort && (a.Protocol == b.Protocol || tcp(a.Protocol) && tcp(b.Protocol)) &&
		(a.HostIP == b.HostIP || anywhere(a.HostIP) || anywhere(b.HostIP))
}

// Objection says what a Node's labels and taints have against the shape, or "".
func (s *Shape) Objection(node *corev1.Node) string {
	objection, ok := s.objections[node]
	if !ok {
		objection = s.object(node)
		s.objections[node] = objection
	}
	return objection
}

func (s *Shape) object(node *corev1.Node) string {
	if !s.attracted(node) {
		return "its node selector or affinity does not match"
	}
	if taint, repelled := s.repelled(node); repelled {
		return "it does not tolerate the taint " + taint.ToString()
	}
	for _, where := range s.volumes {
		if ok, _ := schedulinghelpers.MatchNodeSelectorTerms(node, where); !ok {
			return "its volume is in another zone"
		}
	}
	return ""
}

func (s *Shape) attracted(node *corev1.Node) bool {
	ok, _ := s.affinity.Match(node) // A term that cannot be parsed matches nothing.
	return ok
}

func (s *Shape) repelled(node *corev1.Node) (corev1.Taint, bool) {
	return schedulinghelpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, s.example.Spec.Tolerations, func(t *corev1.Taint) bool {
		return t.Effect != corev1.TaintEffectPreferNoSchedule
	}, true)
}

// Like reports whether the pod goes wherever another, which may be nil, does.
func (p *Pod) Like(other *Pod) bool {
	return other != nil && p.Shape == other.Shape && slices.Equal(p.requests, other.requests)
}

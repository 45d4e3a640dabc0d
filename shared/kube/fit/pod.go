package fit

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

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
	example *corev1.Pod
	rules   nodeRules
	ports   []corev1.ContainerPort

	// antiAffinity and affinity have a counter for each required term about other pods.
	antiAffinity, affinity []*counter
	spreads                []spread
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

func (c *Cluster) newPod(pod *corev1.Pod, shapes map[string]*Shape, selected map[string]bool, byClaim map[string]*corev1.NodeSelector) *Pod {
	p := &Pod{Pod: pod, requests: make([]int64, len(c.resources), len(c.resources)+1)}
	requests := allocatable.Requests(pod)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		i := slices.Index(c.resources, name)
		if i < 0 {
			i = len(c.resources)
			c.resources = append(c.resources, name)
			p.requests = append(p.requests, 0)
		}
		quantity := requests[name]
		p.requests[i] = quantity.MilliValue()
	}
	ports := hostPorts(pod)
	volumes := Volumes(pod, byClaim)
	key := shapeKey(pod, ports, volumes, selected)
	if shapes[key] == nil {
		shapes[key] = &Shape{example: pod, rules: newNodeRules(pod, volumes), ports: ports, objections: map[*corev1.Node]string{}}
		c.shapes = append(c.shapes, shapes[key])
	}
	p.Shape = shapes[key]
	return p
}

// shapeKey is equal for pods of one shape. It packs what matters into a PodSpec,
// whose encoding is fast and stable, and borrows fields for what a spec lacks. Of
// the labels it takes only those that some selector asks about.
func shapeKey(pod *corev1.Pod, ports []corev1.ContainerPort, volumes []*corev1.NodeSelector, selected map[string]bool) string {
	spec := &pod.Spec
	reduced := corev1.PodSpec{
		NodeSelector:              spec.NodeSelector,
		Affinity:                  spec.Affinity,
		Tolerations:               spec.Tolerations,
		TopologySpreadConstraints: spec.TopologySpreadConstraints,
		Containers:                []corev1.Container{{Name: pod.Namespace, Ports: ports}},
	}
	for _, key := range slices.Sorted(maps.Keys(pod.Labels)) {
		if selected[key] {
			reduced.Containers[0].Args = append(reduced.Containers[0].Args, key, pod.Labels[key])
		}
	}
	for _, where := range volumes {
		reduced.Containers[0].Command = append(reduced.Containers[0].Command, where.String())
	}
	if kube.DaemonSetOf(pod) != "" && spec.Affinity != nil {
		// A DaemonSet ties each of its pods to a node by name, which would make a shape of each.
		reduced.Affinity = &corev1.Affinity{PodAntiAffinity: spec.Affinity.PodAntiAffinity}
		reduced.Hostname = kube.DaemonSetOf(pod)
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

// clash reports whether two host ports cannot both be bound.
func clash(a, b corev1.ContainerPort) bool {
	if a.HostPort != b.HostPort {
		return false
	}
	if cmp.Or(a.Protocol, corev1.ProtocolTCP) != cmp.Or(b.Protocol, corev1.ProtocolTCP) {
		return false
	}
	everyAddress := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	return a.HostIP == b.HostIP || everyAddress(a.HostIP) || everyAddress(b.HostIP)
}

// Objection says what a Node's labels and taints have against the shape, or "".
func (s *Shape) Objection(node *corev1.Node) string {
	objection, ok := s.objections[node]
	if !ok {
		objection = s.rules.objection(node)
		s.objections[node] = objection
	}
	return objection
}

// Like reports whether the pod goes wherever another, which may be nil, does.
func (p *Pod) Like(other *Pod) bool {
	return other != nil && p.Shape == other.Shape && slices.Equal(p.requests, other.requests)
}

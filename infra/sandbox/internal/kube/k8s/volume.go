package k8s

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

const (
	ebsDriver = "ebs.csi.aws.com"
	// localClass is the storage class of volumes that are a node's own disks.
	localClass = "local"
)

// A mount is a volume's attachment. An EBS volume has one at a time.
type mount struct {
	attachment string
	node       *node
	// user is the pod that it is held for, and nil while it is being detached.
	user *pod
	// waiting is the pod that wants it next.
	waiting *pod
}

func claimsOf(p *corev1.Pod) []string {
	var names []string
	for _, v := range p.Spec.Volumes {
		if v.PersistentVolumeClaim != nil {
			names = append(names, v.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}

// volumesOf returns the volumes behind the pod's bound claims.
func (c *Cluster) volumesOf(p *corev1.Pod) []*corev1.PersistentVolume {
	var volumes []*corev1.PersistentVolume
	for _, name := range claimsOf(p) {
		if claim := as[*corev1.PersistentVolumeClaim](c.Get(Claims, p.Namespace, name)); claim != nil {
			if v := as[*corev1.PersistentVolume](c.Get(Volumes, "", claim.Spec.VolumeName)); v != nil {
				volumes = append(volumes, v)
			}
		}
	}
	return volumes
}

// provision makes volumes for the pod's unbound claims, on its first node or in
// that node's zone.
func (c *Cluster) provision(p *corev1.Pod, n *corev1.Node) {
	for _, name := range claimsOf(p) {
		claim := as[*corev1.PersistentVolumeClaim](c.Get(Claims, p.Namespace, name))
		if claim != nil && claim.Spec.VolumeName == "" {
			c.bindVolume(claim, n)
		}
	}
}

// AddLocalVolume binds a new claim, which no pod uses, to a disk of a node.
func (c *Cluster) AddLocalVolume(namespace, name, node string) {
	c.ensureNamespace(namespace)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	claim.Spec.StorageClassName = new(localClass)
	c.Put(Claims, claim)
	c.bindVolume(claim, c.Node(node))
}

func (c *Cluster) bindVolume(claim *corev1.PersistentVolumeClaim, n *corev1.Node) {
	v := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: "pvc-" + string(claim.UID)}}
	v.Spec.AccessModes = claim.Spec.AccessModes
	v.Spec.ClaimRef = &corev1.ObjectReference{Kind: Claims.Kind, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	v.Spec.StorageClassName = ptr.Deref(claim.Spec.StorageClassName, "")
	topology := corev1.LabelTopologyZone
	if v.Spec.StorageClassName == localClass {
		topology = corev1.LabelHostname
		v.Spec.Local = &corev1.LocalVolumeSource{Path: "/mnt/disks/" + v.Name}
	} else {
		v.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: ebsDriver, VolumeHandle: c.rand.ID("vol")}
	}
	v.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: topology, Operator: corev1.NodeSelectorOpIn, Values: []string{n.Labels[topology]}}},
	}}}}
	v.Status.Phase = corev1.VolumeBound
	c.Put(Volumes, v)
	Edit(c, Claims, claim.Namespace, claim.Name, func(claim *corev1.PersistentVolumeClaim) {
		claim.Spec.VolumeName = v.Name
		claim.Status.Phase = corev1.ClaimBound
	})
}

// mount attaches the pod's volumes, and reports false while one is still
// attached elsewhere. The pod is then started again when that one is free.
func (c *Cluster) mount(p *pod) bool {
	for _, v := range c.volumesOf(p.object) {
		if v.Spec.Local != nil {
			continue
		}
		m := c.mounts[v.Name]
		if m != nil && m.node != p.node {
			m.waiting = p
			return false
		}
		if m == nil {
			m = &mount{node: p.node, attachment: fmt.Sprintf("csi-%x", sha256.Sum256([]byte(v.Name+p.node.name)))}
			c.mounts[v.Name] = m
			c.Put(Attachments, &storagev1.VolumeAttachment{
				ObjectMeta: metav1.ObjectMeta{Name: m.attachment},
				Spec: storagev1.VolumeAttachmentSpec{
					Attacher: ebsDriver, NodeName: p.node.name, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &v.Name},
				},
				Status: storagev1.VolumeAttachmentStatus{Attached: true},
			})
		}
		m.user = p
	}
	return true
}

// unmount detaches the volumes of a pod that has ended. If the kubelet is down
// before that is through, the controller has to wait and force it.
func (c *Cluster) unmount(p *pod) {
	for _, v := range c.volumesOf(p.object) {
		m := c.mounts[v.Name]
		if m == nil || m.user != p {
			continue
		}
		m.user = nil
		detach := func() {
			if c.mounts[v.Name] != m || m.user != nil {
				return
			}
			delete(c.mounts, v.Name)
			c.Remove(Attachments, "", m.attachment)
			if m.waiting != nil {
				c.startPod(m.waiting)
			}
		}
		c.sim.After(c.DetachTime, func() {
			if p.node.kubelet.working() {
				detach()
			} else {
				c.sim.After(forcedDetach-c.DetachTime, detach)
			}
		})
	}
}

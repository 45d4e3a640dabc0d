package userdata

// custom is for an image that drover knows nothing about.
type custom struct{}

func (custom) render(n *node) (string, error) {
	n.warnf("with amiFamily Custom, userData passes through unchanged: " +
		"it must itself apply the group's labels and taints, and the kubelet settings")
	return n.Class.UserData, nil
}

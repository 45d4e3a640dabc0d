package kube

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodedrover/drover/shared/aws/asg"
)

// InstanceID returns the id of the EC2 instance behind a Node, or "" when its
// provider id is unset or is not an instance's.
func InstanceID(node *corev1.Node) string {
	if id, err := asg.InstanceID(node.Spec.ProviderID); err == nil && strings.HasPrefix(id, "i-") {
		return id
	}
	return ""
}

// Ready reports whether the Node's Ready condition is true.
func Ready(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}

// A Lookup asks for an instance's Node.
type Lookup struct {
	Instance string
	// Name is what the Node is probably called, such as the private DNS name.
	Name string
	// Certain is set when a Node of another name need not be looked for.
	Certain bool
}

// FindNodes returns the instances' Nodes by instance id. An instance that is
// left out has no Node. Names are free-form and get reused, so only the
// provider id decides; likely names just save listing the whole cluster.
func (c *Client) FindNodes(ctx context.Context, lookups ...Lookup) (map[string]*corev1.Node, error) {
	found := map[string]*corev1.Node{}
	if len(lookups) == 0 {
		return found, nil
	}
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	guessed := make([]*corev1.Node, len(lookups))
	// Past a few dozen instances, the list is the cheaper way.
	if len(lookups) <= Parallel {
		err := c.Clock.Each(len(lookups), Parallel, func(i int) (err error) {
			guessed[i], err = c.guess(ctx, lookups[i])
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	missing := map[string]bool{}
	for i, lookup := range lookups {
		if guessed[i] != nil {
			found[lookup.Instance] = guessed[i]
		} else if !lookup.Certain || len(lookups) > Parallel {
			missing[lookup.Instance] = true
		}
	}
	if len(missing) == 0 {
		return found, nil
	}
	err := Visit(ctx, c.Core.Nodes().List, metav1.ListOptions{}, func(node *corev1.Node) error {
		// An instance that registered again under another name has two Nodes.
		if id := InstanceID(node); missing[id] && (found[id] == nil || Ready(node)) {
			found[id] = node
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (c *Client) guess(ctx context.Context, lookup Lookup) (*corev1.Node, error) {
	if lookup.Name == "" {
		return nil, nil
	}
	for _, name := range []string{lookup.Name, lookup.Instance} {
		node, err := c.Core.Nodes().Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read node %s: %w", name, err)
		}
		if InstanceID(node) == lookup.Instance {
			return node, nil
		}
	}
	return nil, nil
}

// ByInstance indexes Nodes by instance id, leaving out those that have none.
func ByInstance(nodes []*corev1.Node) map[string]*corev1.Node {
	index := make(map[string]*corev1.Node, len(nodes))
	for _, node := range nodes {
		if id := InstanceID(node); id != "" && (index[id] == nil || Ready(node)) {
			index[id] = node
		}
	}
	return index
}

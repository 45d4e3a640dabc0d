package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// ErrNodeGone means that the Node was deleted, or that another has its name.
var ErrNodeGone = errors.New("the node is gone")

// PatchNode applies change to a copy of the Node and writes the difference,
// if there is one. It reports whether it wrote, and leaves the result in node.
//
// The write lands only on the very Node and version that change saw. When
// somebody else wrote first, change runs again on a fresh copy, so it must
// decide from its argument alone.
func (c *Client) PatchNode(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) (bool, error) {
	return c.patchNode(ctx, node, change)
}

// PatchNodeStatus is PatchNode for the status subresource.
func (c *Client) PatchNodeStatus(ctx context.Context, node *corev1.Node, change func(*corev1.Node)) (bool, error) {
	return c.patchNode(ctx, node, change, "status")
}

func (c *Client) patchNode(ctx context.Context, node *corev1.Node, change func(*corev1.Node), subresource ...string) (bool, error) {
	const attempts = 6
	for attempt := 1; ; attempt++ {
		changed := node.DeepCopy()
		change(changed)
		// The first is the quicker, and settles the usual case.
		if reflect.DeepEqual(node, changed) || equality.Semantic.DeepEqual(node, changed) {
			return false, nil
		}
		patch, err := guardedPatch(node, changed)
		if err != nil {
			return false, fmt.Errorf("encode a patch for node %s: %w", node.Name, err)
		}
		result, err := c.Core.Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{}, subresource...)
		if err == nil {
			*node = *result
			return true, nil
		}
		if apierrors.IsConflict(err) && attempt < attempts {
			err = c.reread(ctx, node)
		}
		if apierrors.IsNotFound(err) {
			err = ErrNodeGone
		}
		if err != nil {
			return false, fmt.Errorf("patch node %s: %w", node.Name, err)
		}
	}
}

func (c *Client) reread(ctx context.Context, node *corev1.Node) error {
	fresh, err := c.Core.Nodes().Get(ctx, node.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if fresh.UID != node.UID {
		return ErrNodeGone
	}
	*node = *fresh
	return nil
}

// guardedPatch returns a merge patch that names the UID and the resource
// version, which the API server takes as preconditions.
func guardedPatch(before, after *corev1.Node) ([]byte, error) {
	unguarded := *before
	unguarded.UID = ""
	unguarded.ResourceVersion = ""
	from, err := json.Marshal(&unguarded)
	if err != nil {
		return nil, err
	}
	to, err := json.Marshal(after)
	if err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(from, to)
}

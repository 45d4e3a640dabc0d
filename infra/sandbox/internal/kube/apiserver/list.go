package apiserver

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

// compaction is how long a continue token lasts.
const compaction = 5 * time.Minute

// A snapshot is a list as it stood when its first page was read.
type snapshot struct {
	id      int
	version string
	items   []k8s.Object
}

func (r *request) cached() bool { return r.URL.Query().Get("resourceVersion") == "0" }

func (s *Server) list(r *request) (answer, error) {
	query := r.URL.Query()
	limit, _ := strconv.Atoi(query.Get("limit"))
	if r.cached() {
		limit = 0 // The watch cache serves a list whole.
	}
	all, offset, err := s.snapshot(r)
	if err != nil {
		return answer{}, err
	}
	page, header := all.items[offset:], metav1.ListMeta{ResourceVersion: all.version}
	if limit > 0 && len(page) > limit {
		page, header.Continue = page[:limit], fmt.Sprintf("%d-%d", all.id, offset+limit)
		if s.snapshots[all.id] == nil {
			s.snapshots[all.id] = all
			s.account.Sim.After(compaction, func() { delete(s.snapshots, all.id) })
		}
	}
	list, err := buildList(r, header, page)
	return answer{http.StatusOK, list}, err
}

// snapshot returns the list that the request reads, and how far it has got.
func (s *Server) snapshot(r *request) (*snapshot, int, error) {
	token := r.URL.Query().Get("continue")
	if token == "" {
		items, err := s.selected(r)
		if r.cached() && s.cluster.StaleCache {
			items = nil
		} else if r.cached() && err == nil {
			items = s.cache.Read(r.call, r.URL.String(), items, slices.Clone) // Stored objects never change.
		}
		s.lists++
		return &snapshot{id: s.lists, version: s.cluster.Version(), items: items}, 0, err
	}
	var id, offset uint
	if _, err := fmt.Sscanf(token, "%d-%d", &id, &offset); err != nil {
		return nil, 0, apierrors.NewBadRequest("continue key is not valid")
	}
	all := s.snapshots[int(id)]
	if all == nil {
		return nil, 0, apierrors.NewResourceExpired("The provided continue parameter is too old to display a consistent list result.")
	}
	return all, min(int(offset), len(all.items)), nil
}

func (s *Server) selected(r *request) ([]k8s.Object, error) {
	byLabel, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(r.URL.Query().Get("fieldSelector"))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	for _, requirement := range byField.Requirements() {
		if !r.kind.Fields(r.kind.New()).Has(requirement.Field) {
			return nil, apierrors.NewBadRequest("field label not supported: " + requirement.Field)
		}
	}
	return slices.DeleteFunc(s.candidates(r, byField), func(o k8s.Object) bool {
		return r.namespace != "" && o.GetNamespace() != r.namespace ||
			!byLabel.Matches(labels.Set(o.GetLabels())) || !byField.Empty() && !byField.Matches(r.kind.Fields(o))
	}), nil
}

// candidates uses the index of pods by node where it can.
func (s *Server) candidates(r *request, byField fields.Selector) []k8s.Object {
	node, _ := byField.RequiresExactMatch("spec.nodeName")
	if node == "" {
		return s.cluster.List(r.kind, r.namespace)
	}
	var pods []k8s.Object
	for _, p := range s.cluster.PodsOn(node) {
		pods = append(pods, p)
	}
	return pods
}

func buildList(r *request, header metav1.ListMeta, page []k8s.Object) (runtime.Object, error) {
	if r.wantsMetadata() {
		list := &metav1.PartialObjectMetadataList{ListMeta: header}
		list.SetGroupVersionKind(metav1.SchemeGroupVersion.WithKind("PartialObjectMetadataList"))
		for _, o := range page {
			list.Items = append(list.Items, *meta.AsPartialObjectMetadata(o))
		}
		return list, nil
	}
	kind := r.kind.GroupVersion().WithKind(r.kind.Kind + "List")
	var list runtime.Object = &unstructured.UnstructuredList{}
	if !r.kind.Custom {
		var err error
		if list, err = scheme.Scheme.New(kind); err != nil {
			return nil, err
		}
	}
	list.GetObjectKind().SetGroupVersionKind(kind)
	list.(metav1.ListInterface).SetResourceVersion(header.ResourceVersion)
	list.(metav1.ListInterface).SetContinue(header.Continue)
	items := make([]runtime.Object, len(page))
	for i, o := range page {
		items[i] = o
	}
	return list, meta.SetList(list, items)
}

package apiserver

import (
	"encoding/json"
	"net/http"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

func (s *Server) patch(r *request) (answer, error) {
	if types.PatchType(r.Header.Get("Content-Type")) == types.ApplyPatchType {
		return s.apply(r)
	}
	before, err := s.find(r)
	if err != nil {
		return answer{}, err
	}
	original, err := json.Marshal(before)
	if err != nil {
		return answer{}, err
	}
	patched, err := applyPatch(r, original)
	if err != nil {
		return answer{}, err
	}
	o := r.kind.New()
	if err := json.Unmarshal(patched, o); err != nil {
		return answer{}, unprocessable(err)
	}
	return s.update(r, before, o)
}

func applyPatch(r *request, original []byte) (patched []byte, err error) {
	switch types.PatchType(r.Header.Get("Content-Type")) {
	case types.MergePatchType:
		patched, err = jsonpatch.MergePatch(original, r.body)
	case types.StrategicMergePatchType:
		if r.kind.Custom {
			return nil, unsupportedMediaType(r)
		}
		patched, err = strategicpatch.StrategicMergePatch(original, r.body, r.kind.New())
	case types.JSONPatchType:
		var steps jsonpatch.Patch
		if steps, err = jsonpatch.DecodePatch(r.body); err == nil {
			if patched, err = steps.Apply(original); err != nil {
				return nil, unprocessable(err)
			}
		}
	default:
		return nil, unsupportedMediaType(r)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return patched, nil
}

func unprocessable(err error) error {
	return apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", err.Error(), 0, false)
}

// apply is server-side apply for objects that have a single manager, where it
// comes down to creating or replacing them. Field ownership is not tracked.
func (s *Server) apply(r *request) (answer, error) {
	if r.kind != k8s.ClusterRoles && r.kind != k8s.ClusterRoleBindings {
		return answer{}, s.unmodelled("server-side apply of " + r.resourcePath())
	}
	o := r.kind.New()
	if err := yaml.UnmarshalStrict(r.body, o); err != nil {
		return answer{}, apierrors.NewBadRequest(err.Error())
	}
	if r.URL.Query().Get("fieldManager") == "" || o.GetObjectKind().GroupVersionKind() != r.kind.GroupVersionKind {
		return answer{}, apierrors.NewBadRequest("an apply patch needs a fieldManager, and the resource's apiVersion and kind")
	}
	o.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	if before := s.cluster.Get(r.kind, r.namespace, r.name); before != nil {
		return s.update(r, before, o)
	}
	return s.insert(r, o)
}

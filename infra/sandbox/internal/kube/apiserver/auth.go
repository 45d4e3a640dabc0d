package apiserver

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodedrover/drover/infra/sandbox/internal/aws/wire"
	"github.com/nodedrover/drover/infra/sandbox/internal/kube/k8s"
)

const (
	tokenLife = 15 * time.Minute
	// emptyBody is the SHA-256 of no bytes, which a presigned STS request signs.
	emptyBody = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
)

func (s *Server) authenticate(r *request) error {
	if r.caller.Admin {
		return nil
	}
	header := r.Header.Get("Authorization")
	signed, known := s.tokens[r.caller.Name+header]
	if !known {
		if signed, known = s.verify(r.Context(), r.caller, header); known {
			s.tokens[r.caller.Name+header] = signed
		}
	}
	groups, entered := s.eks.Groups(r.caller.ARN)
	if !known || !entered || s.account.Sim.Now().Sub(signed).Abs() > tokenLife {
		return apierrors.NewUnauthorized("Unauthorized")
	}
	r.groups = groups
	return nil
}

// verify checks that a token is the caller's presigned GetCallerIdentity for
// this cluster, by signing the same request again. It returns the token's date.
func (s *Server) verify(ctx context.Context, caller *wire.Caller, header string) (time.Time, bool) {
	encoded, prefixed := strings.CutPrefix(header, "Bearer k8s-aws-v1.")
	address, err := base64.RawURLEncoding.DecodeString(encoded)
	if !prefixed || err != nil {
		return time.Time{}, false
	}
	presigned, err := http.NewRequestWithContext(ctx, http.MethodGet, string(address), nil)
	if err != nil {
		return time.Time{}, false
	}
	query := presigned.URL.Query()
	signed, wellFormed := tokenDate(presigned.URL, query)
	signature := query.Get("X-Amz-Signature")
	query.Del("X-Amz-Signature")
	presigned.URL.RawQuery = query.Encode()
	presigned.Header.Set("x-k8s-aws-id", s.eks.Name())
	credentials, err := s.account.Config(caller).Credentials.Retrieve(ctx)
	if err != nil || !wellFormed {
		return time.Time{}, false
	}
	again, _, err := v4.NewSigner().PresignHTTP(ctx, credentials, presigned, emptyBody, "sts", wire.Region, signed)
	return signed, err == nil && signature != "" && strings.HasSuffix(again, "X-Amz-Signature="+signature)
}

func tokenDate(address *url.URL, query url.Values) (time.Time, bool) {
	signed, badDate := time.Parse("20060102T150405Z", query.Get("X-Amz-Date"))
	expires, badExpiry := strconv.Atoi(query.Get("X-Amz-Expires"))
	sts := address.Host == "sts."+wire.Region+".amazonaws.com" || address.Host == "sts.amazonaws.com"
	return signed, badDate == nil && badExpiry == nil && expires >= 0 && expires <= 900 &&
		sts && address.Scheme == "https" && address.Path == "/" && query.Get("Action") == "GetCallerIdentity"
}

func (s *Server) authorize(r *request) error {
	if s.allows(r, r.verb, r.resource.Group, r.resourcePath(), r.name) {
		return nil
	}
	if !s.ExpectDenials {
		s.account.Defect("RBAC does not allow %s to %s %s", r.caller.Name, r.verb, r.resourcePath())
	}
	scope := "at the cluster scope"
	if r.namespace != "" {
		scope = fmt.Sprintf("in the namespace %q", r.namespace)
	}
	return apierrors.NewForbidden(r.resource.GroupResource(), r.name,
		fmt.Errorf("User %q cannot %s resource %q in API group %q %s", //nolint:staticcheck // the API server's wording
			r.caller.ARN, r.verb, r.resourcePath(), r.resource.Group, scope))
}

// allows looks for a rule in the ClusterRoles that are bound to the caller's groups.
func (s *Server) allows(r *request, verb, group, resource, name string) bool {
	if r.caller.Admin {
		return true
	}
	has := func(values []string, value string) bool {
		return slices.Contains(values, value) || slices.Contains(values, "*")
	}
	member := func(subject rbacv1.Subject) bool {
		return subject.Kind == rbacv1.GroupKind && slices.Contains(r.groups, subject.Name)
	}
	grants := func(rule rbacv1.PolicyRule) bool {
		return has(rule.Verbs, verb) && has(rule.APIGroups, group) && has(rule.Resources, resource) &&
			(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, name))
	}
	return slices.ContainsFunc(s.cluster.List(k8s.ClusterRoleBindings, ""), func(o k8s.Object) bool {
		binding := o.(*rbacv1.ClusterRoleBinding)
		role, exists := s.cluster.Get(k8s.ClusterRoles, "", binding.RoleRef.Name).(*rbacv1.ClusterRole)
		return exists && slices.ContainsFunc(binding.Subjects, member) && slices.ContainsFunc(role.Rules, grants)
	})
}

func (r *request) isAccessReview() bool {
	return r.resource == authorizationv1.SchemeGroupVersion.WithResource("selfsubjectaccessreviews")
}

func (s *Server) reviewAccess(r *request) (answer, error) {
	review := &authorizationv1.SelfSubjectAccessReview{}
	if err := decode(r, review); err != nil {
		return answer{}, err
	}
	asked := review.Spec.ResourceAttributes
	if asked == nil {
		return answer{}, s.unmodelled("access reviews of paths")
	}
	review.Status.Allowed = s.allows(r, asked.Verb, asked.Group, strings.TrimSuffix(asked.Resource+"/"+asked.Subresource, "/"), asked.Name)
	return answer{http.StatusCreated, review}, nil
}

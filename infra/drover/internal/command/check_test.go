package command_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/nodedrover/drover/infra/drover/internal/preflight"
	"github.com/nodedrover/drover/infra/sandbox/sandboxtest"
	"github.com/nodedrover/drover/shared/kube"
	"github.com/nodedrover/drover/shared/manifest/manifesttest"
	"github.com/nodedrover/drover/shared/platform/function"
)

func TestCheckFindsEachProblemAloneAndSaysHowToFixIt(t *testing.T) {
	const key = "arn:aws:kms:us-east-1:123456789012:key/1"
	manifests := prodWith("blockDeviceMappings: [{deviceName: /dev/xvda, ebs: {volumeSize: 20Gi, encrypted: true, kmsKeyID: '"+key+"'}}]", "", manifesttest.Adopted("old", "adopt: {name: workers}"))
	admin := func(work func(context.Context, function.Env) error) func(*sandboxtest.World) {
		return func(w *sandboxtest.World) {
			w.Do(time.Minute, func(ctx context.Context, env function.Env) { same(t, work(ctx, env), nil) })
		}
	}
	for _, c := range []struct {
		want  string
		spoil func(*sandboxtest.World)
	}{
		{"", func(*sandboxtest.World) {}},
		{"failed authentication", func(w *sandboxtest.World) { w.EKS.Cluster.AccessConfig.AuthenticationMode = "CONFIG_MAP" }},
		{"failed rbac", func(w *sandboxtest.World) {
			w.Kube.Put(sandboxtest.ClusterRoles, &rbacv1.ClusterRole{ObjectMeta: kube.ClusterRole().ObjectMeta})
		}},
		{"failed endpoint", func(w *sandboxtest.World) {
			w.EKS.Cluster.ResourcesVpcConfig.PublicAccessCidrs = []string{"192.0.2.0/24"}
		}},
		{"failed subnets", func(w *sandboxtest.World) { w.EKS.Cluster.ResourcesVpcConfig.VpcId = new("vpc-other") }},
		{"failed kms", func(w *sandboxtest.World) { delete(w.KMS.KeyPolicies, key) }},
		{"warning kms", func(w *sandboxtest.World) { w.KMS.KeyPolicies[key] = "{}" }},
		{"warning quotas", func(w *sandboxtest.World) { w.Quotas.VCPUs = 23 }},
		{"warning handlers", func(w *sandboxtest.World) {
			w.Kube.Deploy(sandboxtest.Workload{Name: "any", Edit: func(p *corev1.PodTemplateSpec) { p.Spec.Containers[0].Image = "aws-node-termination-handler:v1" }})
		}},
		{"warning hooks", admin(func(ctx context.Context, env function.Env) error {
			_, err := autoscaling.NewFromConfig(env.AWS).PutLifecycleHook(ctx, &autoscaling.PutLifecycleHookInput{
				AutoScalingGroupName: new("workers"), LifecycleHookName: new("theirs"), LifecycleTransition: new("autoscaling:EC2_INSTANCE_TERMINATING"),
			})
			return err
		})},
	} {
		w := sandboxtest.New(t, manifests)
		w.KMS.KeyPolicies[key] = `{"Principal": "AWSServiceRoleForAutoScaling"}`
		c.spoil(w)
		var result struct{ Findings []preflight.Finding }
		withManifests(w, manifests, "check", "-o", "json").Want(t, strings.Count(c.want, "failed")).JSON(t, &result)
		var got []string
		for _, f := range result.Findings {
			if f.Level != preflight.OK && f.Fix != "" {
				got = append(got, string(f.Level)+" "+f.Check)
			}
		}
		if strings.Join(slices.Compact(got), ", ") != c.want {
			t.Errorf("got %+v, want %q", result.Findings, c.want)
		}
	}
}

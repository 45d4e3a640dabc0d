package preflight

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/feature/live"
	"github.com/nodedrover/drover/shared/kube"
)

func (c *check) authentication(context.Context) error {
	if c.cluster.AuthenticationMode == "CONFIG_MAP" {
		c.add(Failed, "aws eks update-cluster-config --name "+c.cluster.Name+" --access-config authenticationMode=API_AND_CONFIG_MAP (this cannot be undone)",
			"the cluster's authentication mode is CONFIG_MAP, and the functions sign in through access entries")
	}
	return nil
}

func (c *check) rbac(ctx context.Context) error {
	const fix = "drover rbac --apply, which `make deploy` runs"
	var role rbacv1.ClusterRole
	var binding rbacv1.ClusterRoleBinding
	api := c.kube.REST(rbacv1.SchemeGroupVersion)
	err := api.Get().Resource("clusterroles").Name(kube.RoleName).Do(ctx).Into(&role)
	if err == nil {
		err = api.Get().Resource("clusterrolebindings").Name(kube.RoleName).Do(ctx).Into(&binding)
	}
	covered, missing := validation.Covers(role.Rules, kube.ClusterRole().Rules)
	switch want := kube.ClusterRoleBinding(); {
	case apierrors.IsNotFound(err):
		c.add(Failed, fix, "the ClusterRole %s or its binding is missing", kube.RoleName)
	case err != nil:
		return err
	case !covered:
		c.add(Failed, fix, "the ClusterRole %s does not allow %s on %s", kube.RoleName, missing[0].Verbs[0], missing[0].Resources[0])
	case binding.RoleRef != want.RoleRef || !slices.Contains(binding.Subjects, want.Subjects[0]):
		c.add(Failed, fix, "the binding %s does not give the role to the group %s", kube.RoleName, want.Subjects[0].Name)
	}
	return nil
}

func (c *check) endpoint(ctx context.Context) error {
	const fix = "turn the private endpoint on, and set the Cluster's network to private subnets and the security group "
	network := c.env.Config.Cluster.Network
	open := slices.Contains(c.cluster.PublicCIDRs, "0.0.0.0/0")
	if len(network.SubnetIDs) == 0 {
		if !open {
			c.add(Failed, fix+c.cluster.SecurityGroup, "the public endpoint is off or restricted, and outside a VPC a function has no fixed address")
		}
		return nil
	}
	subnets, err := c.describeSubnets(ctx, network.SubnetIDs)
	for _, s := range subnets {
		switch {
		case aws.ToString(s.VpcId) != c.cluster.VPC && !open:
			c.add(Warning, "use subnets of "+c.cluster.VPC+", or peer the two", "network has subnet %s, which is not in the cluster's VPC", *s.SubnetId)
		case aws.ToBool(s.MapPublicIpOnLaunch):
			c.add(Warning, "use private subnets with NAT or VPC endpoints", "network has subnet %s, which looks public; a function gets no public address there", *s.SubnetId)
		}
	}
	if err == nil && len(subnets) < len(network.SubnetIDs) {
		c.add(Failed, "correct network.subnetIDs", "network names a subnet that does not exist")
	}
	if !c.cluster.PrivateEndpoint && !open {
		c.add(Warning, "turn the private endpoint on, or add the NAT gateway's address to the public one's list", "the cluster has only a restricted public endpoint")
	} else if c.cluster.PrivateEndpoint && !slices.Contains(network.SecurityGroupIDs, c.cluster.SecurityGroup) {
		c.add(Warning, "add it to network.securityGroupIDs, or let it admit port 443 from those", "the functions are not in the cluster's security group %s", c.cluster.SecurityGroup)
	}
	return err
}

// handlers knows rivals by their images, since releases are named freely.
func (c *check) handlers(ctx context.Context) error {
	autoscales := slices.ContainsFunc(c.env.Config.NodeGroups, func(g config.NodeGroup) bool { return g.Autoscale.Enabled })
	look := func(kind string, meta metav1.ObjectMeta, pod corev1.PodSpec) error {
		for _, container := range pod.Containers {
			name := kind + " " + meta.Namespace + "/" + meta.Name
			switch image := container.Image; {
			case strings.Contains(image, "node-termination-handler"), strings.Contains(image, "lifecycle-manager"):
				c.add(Warning, "remove it once drover is deployed, or keep it to other groups", "%s also drains nodes, and may complete drover's hooks early", name)
			case strings.Contains(image, "cluster-autoscaler") && autoscales:
				c.add(Warning, "leave each group to one of the two; drover refuses a group with the other's discovery tags", "%s also scales groups", name)
			}
		}
		return nil
	}
	err := kube.Visit(ctx, c.kube.Apps.Deployments("").List, metav1.ListOptions{}, func(d *appsv1.Deployment) error { return look("Deployment", d.ObjectMeta, d.Spec.Template.Spec) })
	if err != nil {
		return err
	}
	err = kube.Visit(ctx, c.kube.Apps.DaemonSets("").List, metav1.ListOptions{}, func(d *appsv1.DaemonSet) error { return look("DaemonSet", d.ObjectMeta, d.Spec.Template.Spec) })
	if err != nil {
		return err
	}
	master, err := live.Master(ctx, c.kube)
	if master != "" {
		c.add(Warning, "remove the master to have drover publish features; its workers may stay", "Node Feature Discovery's master runs as pod %s, so the labeler stands aside", master)
	}
	return err
}

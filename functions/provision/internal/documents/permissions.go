package documents

import (
	"strings"

	"github.com/nodedrover/drover/shared/platform/names"
	"github.com/nodedrover/drover/shared/platform/permission"
)

// Permissions are what Send needs: none, unless the manifests name a document.
func Permissions(s permission.Scope) []permission.Statement {
	var documents []string
	for _, name := range s.Config.Documents() {
		owner := s
		if strings.HasPrefix(name, "AWS") || strings.HasPrefix(name, "Amazon") {
			owner.Account = "" // SSM keeps these prefixes for AWS's own documents.
		}
		if !strings.HasPrefix(name, "arn:") {
			name = owner.ARN("ssm", "document/"+name)
		}
		documents = append(documents, name)
	}
	if len(documents) == 0 {
		return nil
	}
	return []permission.Statement{permission.Describe("ssm:DescribeInstanceInformation"), {
		Why:       "Run the SSM documents that the manifests name, and no others.",
		Actions:   []string{"ssm:DescribeDocument", "ssm:SendCommand"},
		Resources: documents,
	}, {
		Why:        "Run those documents on the cluster's own nodes. EC2 chooses their ids.",
		Actions:    []string{"ssm:SendCommand"},
		Resources:  []string{s.ARN("ec2", "instance/*")},
		Conditions: []permission.Condition{permission.Equals("ssm:resourceTag/"+names.ClusterTag(s.Cluster()), "owned", "shared")},
	}}
}

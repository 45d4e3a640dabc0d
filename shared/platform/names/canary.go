package names

import "strings"

// CanaryTaint is the NoSchedule taint that a canary registers with, where drover
// writes the user data. It comes off in the patch that cordons the Node.
const CanaryTaint = Prefix + "canary"

// CanaryNode is the annotation that tells the labeler to ask EC2 whose canary a Node is.
const CanaryNode = Prefix + "canary"

// CanaryTags returns the keys of the tags that drover launches a canary with.
func CanaryTags() []string { return []string{TagCluster, TagCanary, TagAttempt, TagExpires} }

// PlainTag spells one of drover's tag keys without its slash. EC2 refuses a slash in
// the keys of an instance that can read its tags from the metadata service.
func PlainTag(key string) string { return strings.ReplaceAll(key, "/", ":") }

package result

// What a canary waits for before it can be launched, and before it can be judged.
const (
	CanaryTemplateMissing Code = "CanaryTemplateMissing"
	CanaryUnlabelled      Code = "CanaryUnlabelled"
)

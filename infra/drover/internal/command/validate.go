package command

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/manifest"
)

func validateCommand(h *host.Host) *cobra.Command {
	return &cobra.Command{
		Use:     "validate",
		Short:   "Check the manifests, offline",
		Long:    "Check the manifests and report every error, with its file and line. It calls nothing, and needs no Cluster.",
		Example: "  drover validate\n  kubectl get ec2nodeclass -o yaml | drover validate -f -",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return runValidate(h) },
	}
}

func runValidate(h *host.Host) error {
	cfg, warnings, err := manifest.Validate(h.In, h.Files...)
	problems, _ := errors.AsType[manifest.Errors](err)
	if err == nil {
		// A deploy goes on without such a rule, but it is what this check is for.
		problems = slices.DeleteFunc(slices.Clone(warnings), func(p manifest.Problem) bool { return !manifest.VoidsRule(p) })
		if len(problems) > 0 {
			err = problems
		}
		warnings = slices.DeleteFunc(warnings, manifest.VoidsRule)
	}
	for _, warning := range warnings {
		h.Warnf("%s", warning)
	}
	result := struct {
		Valid    bool               `json:"valid"`
		Errors   []manifest.Problem `json:"errors"`
		Warnings []manifest.Problem `json:"warnings"`
	}{err == nil, append([]manifest.Problem{}, problems...), append([]manifest.Problem{}, warnings...)}
	printErr := h.Print(result, func(w io.Writer) {
		if err == nil {
			fmt.Fprintf(w, "The manifests are valid: %s.\n", kindCounts(cfg))
		}
	})
	return errors.Join(err, printErr)
}

func kindCounts(cfg *config.Config) string {
	parts := []string{"no Cluster"}
	if cfg.Cluster.Name != "" {
		parts[0] = "Cluster " + cfg.Cluster.Name
	}
	add := func(n int, kind string) {
		if n > 0 {
			parts = append(parts, plural(n, kind))
		}
	}
	add(len(cfg.NodeClasses), "EC2NodeClass")
	add(len(cfg.NodeGroups), "NodeGroup")
	add(len(cfg.FeatureRules), "NodeFeatureRule")
	add(len(cfg.NodeFeatures), "NodeFeature")
	add(len(cfg.FeatureGroups), "NodeFeatureGroup")
	return strings.Join(parts, ", ")
}

// Command app is the CDK app that cdk.json runs: one stack, for the Cluster in
// the manifests.
//
// It reads two context keys. drover:config names the manifests' files and
// folders, as a list or separated by commas. drover:binaries optionally names
// a folder of built functions.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"
	"github.com/cdklabs/cdk-nag-go/cdknag/v2"

	"github.com/nodedrover/drover/infra/stack"
	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/platform/names"
)

func main() {
	app := awscdk.NewApp(nil)
	err := define(app)
	if err == nil {
		app.Synth(nil)
	}
	jsii.Close()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func define(app awscdk.App) error {
	paths, err := manifestPaths(app.Node().TryGetContext(jsii.String("drover:config")))
	if err != nil {
		return err
	}
	cfg, warnings, err := manifest.Load(paths...)
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	if err != nil {
		return err
	}
	cluster := cfg.Cluster.Name
	if cluster == "" {
		return config.ErrNoCluster
	}
	binaries, _ := app.Node().TryGetContext(jsii.String("drover:binaries")).(string)

	root := awscdk.NewStack(app, jsii.String(names.Stack(cluster)), &awscdk.StackProps{
		Description: jsii.String("drover looks after the self-managed node groups of the EKS cluster " + cluster),
	})
	// CDK leaves the id "Default" out of logical ids.
	drover, err := stack.New(root, "Default", stack.Props{Config: cfg, Binaries: binaries})
	if err != nil {
		return err
	}
	awscdk.NewCfnOutput(root, jsii.String("AlarmTopic"), &awscdk.CfnOutputProps{
		Description: jsii.String("Subscribe to this topic to hear of what needs a person."),
		Value:       drover.TopicARN,
	})
	awscdk.Aspects_Of(app).Add(cdknag.NewAwsSolutionsChecks(nil), nil)
	return nil
}

// manifestPaths reads a context value, which is text when it comes from the
// command line and any JSON when it comes from cdk.json.
func manifestPaths(value any) ([]string, error) {
	errUsage := errors.New("the context key drover:config must name the manifests, as in -c drover:config=drover.yaml,classes/")
	var paths []string
	switch value := value.(type) {
	case string:
		paths = strings.Split(value, ",")
	case []any:
		for _, item := range value {
			path, _ := item.(string)
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 || slices.Contains(paths, "") {
		return nil, errUsage
	}
	return paths, nil
}

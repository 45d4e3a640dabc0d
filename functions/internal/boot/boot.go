// Package boot hosts a function in the Lambda runtime.
package boot

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"strings"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/platform/clock"
	"github.com/nodedrover/drover/shared/platform/function"
)

// Main serves invocations until Lambda ends the process.
func Main(spec function.Spec) {
	// Left alone, the heap grows to twice what is live before it is collected, and Lambda
	// would kill a function that needs only half of its memory. The rest is for the binary.
	debug.SetMemoryLimit(int64(spec.MemoryMB-64) << 20)
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil)).With("function", spec.Name)
	env, err := environment(log)
	if err != nil {
		// A configuration that cannot be read must never look like "no groups".
		log.Error("cannot start", "error", err)
		os.Exit(1)
	}
	handle := spec.New(env)
	lambda.Start(func(ctx context.Context, payload json.RawMessage) (json.RawMessage, error) {
		return handle(ctx, payload)
	})
}

func environment(log *slog.Logger) (function.Env, error) {
	encoded, err := os.ReadFile(os.Getenv(function.EnvConfig))
	if err != nil {
		return function.Env{}, fmt.Errorf("read the configuration that %s names: %w", function.EnvConfig, err)
	}
	cfg, err := config.Decode(encoded)
	if err != nil {
		return function.Env{}, err
	}
	sdk, err := awsconfig.LoadDefaultConfig(context.Background(), awsconfig.WithRetryer(func() aws.Retryer { return function.Retryer() }))
	if err != nil {
		return function.Env{}, fmt.Errorf("load the AWS settings: %w", err)
	}
	queues := map[string]string{}
	for _, variable := range os.Environ() {
		if rest, ok := strings.CutPrefix(variable, function.EnvQueue); ok {
			name, url, _ := strings.Cut(rest, "=")
			queues[strings.ToLower(name)] = url
		}
	}
	return function.Env{
		Config: cfg, AWS: sdk, Clock: clock.Real{}, Log: log, Metrics: os.Stdout, QueueURLs: queues,
		Partition: os.Getenv(function.EnvPartition), Account: os.Getenv(function.EnvAccount),
	}, nil
}

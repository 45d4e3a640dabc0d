package command

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/events"
	"github.com/nodedrover/drover/functions"
	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/shared/platform/awserr"
	"github.com/nodedrover/drover/shared/platform/function"
	"github.com/nodedrover/drover/shared/platform/names"
)

// maxPayload is Lambda's own limit.
const maxPayload = 6 << 20

func invokeCommand(h *host.Host) *cobra.Command {
	return &cobra.Command{
		Use:   "invoke FUNCTION EVENT.json",
		Short: "Run one handler locally",
		Long: `Run one function's handler on this machine, with your credentials and the
manifests that -f names. It changes the account just as the deployed function
would. The event may be - for standard input.

The functions are ` + strings.Join(functionNames(), ", ") + ".",
		Example: "  drover invoke catalog events/samples/scheduled-event.json",
		Args:    cobra.ExactArgs(2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return functionNames(), cobra.ShellCompDirectiveNoFileComp
			}
			return []string{"json"}, cobra.ShellCompDirectiveFilterFileExt
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runInvoke(cmd.Context(), h, args[0], args[1]) },
	}
}

func functionNames() []string {
	var list []string
	for _, spec := range functions.All() {
		list = append(list, spec.Name)
	}
	return list
}

func runInvoke(ctx context.Context, h *host.Host, name, path string) error {
	i := slices.Index(functionNames(), name)
	switch {
	case i < 0:
		return host.Misusef("there is no function %q: want one of %s", name, strings.Join(functionNames(), ", "))
	case path == "-" && slices.Contains(h.Files, "-"):
		return host.Misusef("standard input can hold the event or the manifests, not both")
	}
	payload, err := readEvent(h.In, path)
	if err != nil {
		return err
	}
	account, err := h.Account(ctx)
	if err != nil {
		return err
	}
	spec := functions.All()[i]
	env := account.Env
	if env.QueueURLs == nil {
		env.QueueURLs, err = queueURLs(ctx, env)
		if err != nil {
			return err
		}
	}
	// Leases count on a handler having stopped by its timeout.
	ctx, cancel := env.Clock.WithTimeout(ctx, spec.Timeout)
	defer cancel()
	reply, err := spec.New(env)(ctx, payload)
	if err != nil {
		return fmt.Errorf("%s failed: %w", name, err)
	}
	if len(reply) == 0 {
		reply = json.RawMessage("null")
	}
	return h.Print(reply, func(w io.Writer) { fmt.Fprintf(w, "%s\n", reply) })
}

func readEvent(from io.Reader, path string) (json.RawMessage, error) {
	data, err := readInput(from, path, maxPayload)
	if err != nil {
		return nil, err
	}
	var payload json.RawMessage
	if err := json.Unmarshal(data, &payload); err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", path, err)
	}
	return payload, nil
}

// queueURLs leaves out the queues that do not exist, since not every function
// needs them.
func queueURLs(ctx context.Context, env function.Env) (map[string]string, error) {
	client := sqs.NewFromConfig(env.AWS)
	urls := map[string]string{}
	for _, queue := range events.Queues() {
		out, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: new(names.Queue(env.Cluster(), queue.Name))})
		if err == nil {
			urls[queue.Name] = aws.ToString(out.QueueUrl)
		} else if !awserr.Is(err, "QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue") {
			return nil, fmt.Errorf("find the %s queue: %w", queue.Name, err)
		}
	}
	return urls, nil
}

// Package command holds the command line's commands, a file each.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/infra/drover/internal/host"
	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/platform/state"
	"github.com/nodedrover/drover/shared/yamldoc"
)

// commands lists every command. Each sets Args and RunE.
func commands(h *host.Host) []*cobra.Command {
	return []*cobra.Command{
		initCommand(h),
		importCommand(h),
		validateCommand(h),
		schemaCommand(h),
		planCommand(h),
		refreshCommand(h),
		statusCommand(h),
		historyCommand(h),
		rollCommand(h),
		pauseCommand(h),
		resumeCommand(h),
		abortCommand(h),
		rollbackCommand(h),
		quarantineCommand(h),
		scaleCommand(h),
		removeCommand(h),
		replaceCommand(h),
		logsCommand(h),
		featuresCommand(h),
		checkCommand(h),
		rbacCommand(h),
		invokeCommand(h),
		sandboxCommand(h),
	}
}

// The exit codes.
const (
	exitSuccess = 0
	exitFailure = 1
	exitMisuse  = 2
)

// Run runs the command that args name, and returns the exit code.
func Run(ctx context.Context, h *host.Host, args []string) int {
	root := rootCommand(h)
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads the process's own.
	// Whatever fails before a command starts is cobra refusing the call.
	started := false
	onStart(root, func() { started = true })
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitSuccess
	}
	if _, _, unknown := root.Find(args); unknown != nil && !started {
		err = fmt.Errorf("%w%s", err, suggestCommand(root, args))
	}
	if errors.Is(err, state.ErrNoTable) {
		err = fmt.Errorf("drover is not deployed for this cluster in this account and Region: %w", err)
	}
	if _, placed := errors.AsType[manifest.Errors](err); placed {
		h.Progressf("%v", err) // Editors read file:line at the start of a line.
	} else {
		h.Progressf("drover: %v", err)
	}
	if _, misuse := errors.AsType[host.Misuse](err); misuse || !started {
		h.Progressf("Run '%s --help' for usage.", cmd.CommandPath())
		return exitMisuse
	}
	if !h.Printed() {
		_ = h.Print(map[string]string{"error": err.Error()}, func(io.Writer) {}) // The exit code says it too.
	}
	return exitFailure
}

// suggestCommand looks for a mistyped command among the arguments, since flags may come before it.
func suggestCommand(root *cobra.Command, args []string) string {
	var names []string
	for _, cmd := range root.Commands() {
		if cmd.IsAvailableCommand() {
			names = append(names, cmd.Name())
		}
	}
	for _, arg := range args {
		if hint := yamldoc.Suggest(arg, names); hint != "" && !slices.Contains(names, arg) {
			return hint
		}
	}
	return ""
}

// onStart also makes a command that only groups others refuse an unknown one,
// where cobra would print the help and succeed.
func onStart(cmd *cobra.Command, note func()) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			note()
			return run(cmd, args)
		}
	} else if cmd.HasParent() && cmd.HasSubCommands() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return fmt.Errorf("%s needs a subcommand", cmd.Name()) }
	}
	for _, child := range cmd.Commands() {
		onStart(child, note)
	}
}

func rootCommand(h *host.Host) *cobra.Command {
	root := &cobra.Command{
		Use:   "drover",
		Short: "Look after the self-managed node groups of an EKS cluster",
		Long: `drover looks after the self-managed node groups of an EKS cluster.

The standard AWS settings apply, such as AWS_PROFILE, AWS_REGION and
AWS_ENDPOINT_URL. The exit code is 0 on success, 1 on failure and 2 on misuse.`,
		Version:       cmp.Or(h.Version, "unknown"),
		SilenceErrors: true,
		SilenceUsage:  true,
		// cobra would offer pause for unpause, so Run makes the suggestion.
		DisableSuggestions: true,
	}
	root.SetIn(h.In)
	root.SetOut(h.Out)
	root.SetErr(h.Err)
	flags := root.PersistentFlags()
	flags.StringArrayVarP(&h.Files, "file", "f", nil, "manifest file or folder, or - for standard input; repeatable (default "+manifest.DefaultFile+")")
	flags.VarP(outputFlag{h}, "output", "o", "text or json")
	flags.StringVar(&h.Kubeconfig, "kubeconfig", "", "reach the cluster with this file in place of EKS authentication")
	// These fail only for a flag that does not exist.
	_ = root.MarkPersistentFlagFilename("file", "yaml", "yml", "json")
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	root.AddCommand(commands(h)...)
	root.InitDefaultCompletionCmd()
	return root
}

type outputFlag struct{ host *host.Host }

func (outputFlag) Type() string { return "format" }

func (f outputFlag) String() string {
	if f.host.JSON {
		return "json"
	}
	return "text"
}

func (f outputFlag) Set(format string) error {
	if format != "text" && format != "json" {
		return errors.New("want text or json")
	}
	f.host.JSON = format == "json"
	return nil
}

// plural spells a count of a regular noun.
func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if strings.HasSuffix(noun, "s") {
		noun += "e"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

package command

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/nodedrover/drover/shared/yamldoc"
)

// durationFlag adds a flag that reads a duration as the manifests do, days included.
func durationFlag(cmd *cobra.Command, into *time.Duration, name string, usual time.Duration, usage string) {
	*into = usual
	cmd.Flags().Var((*durationValue)(into), name, usage)
}

type durationValue time.Duration

func (*durationValue) Type() string { return "duration" }

func (v *durationValue) String() string {
	if *v == 0 {
		return "0" // The help leaves out a default that is spelled so.
	}
	return time.Duration(*v).String()
}

func (v *durationValue) Set(text string) error {
	d, err := yamldoc.ParseDuration(text)
	if err != nil {
		return err
	}
	*v = durationValue(d)
	return nil
}

// Package host gives a command all that lies outside it: the manifests, the
// account, the cluster and the terminal.
package host

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/nodedrover/drover/shared/config"
	"github.com/nodedrover/drover/shared/manifest"
	"github.com/nodedrover/drover/shared/platform/function"
)

// A Host serves one run of one command.
type Host struct {
	Version  string
	In       io.Reader
	Out, Err io.Writer
	// Connect, when set, stands in for the standard AWS settings. The host
	// fills in the result's Config and Log.
	Connect func(context.Context) (function.Env, error)

	// Files, JSON and Kubeconfig are the flags that every command has.
	Files      []string
	JSON       bool
	Kubeconfig string

	config  *config.Config
	printed bool
}

// Manifests reads the files once, and prints their warnings. They need hold no
// Cluster.
func (h *Host) Manifests() (*config.Config, error) {
	if h.config != nil {
		return h.config, nil
	}
	cfg, warnings, err := manifest.LoadWith(h.In, h.Files...)
	for _, warning := range warnings {
		h.Warnf("%s", warning)
	}
	h.config = cfg
	return cfg, err
}

// Config is Manifests for a command that needs the Cluster.
func (h *Host) Config() (*config.Config, error) {
	cfg, err := h.Manifests()
	if err == nil && cfg.Cluster.Name == "" {
		return nil, config.ErrNoCluster
	}
	return cfg, err
}

// Print writes the command's result: the document under -o json, and otherwise
// what text writes. Call it once.
func (h *Host) Print(document any, text func(w io.Writer)) error {
	h.printed = true
	if h.JSON {
		encoder := json.NewEncoder(h.Out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(document)
	}
	out := &checked{to: h.Out}
	text(out)
	return out.err
}

// Printed reports whether Print was called.
func (h *Host) Printed() bool { return h.printed }

// checked keeps the first failure, so that a full disk fails the command.
type checked struct {
	to  io.Writer
	err error
}

func (c *checked) Write(p []byte) (n int, _ error) {
	if c.err == nil {
		n, c.err = c.to.Write(p)
	}
	return n, c.err
}

// Columns aligns the tab-separated lines that rows writes.
func Columns(w io.Writer, rows func(w io.Writer)) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows(table)
	_ = table.Flush() // Print has the failure.
}

// Warnf writes a warning to standard error.
func (h *Host) Warnf(format string, args ...any) { h.Progressf("warning: "+format, args...) }

// Progressf writes a line to standard error.
func (h *Host) Progressf(format string, args ...any) { fmt.Fprintf(h.Err, format+"\n", args...) }

// A Misuse is an error in how a command was called, and exits with 2.
type Misuse struct{ error }

// Misusef returns a Misuse.
func Misusef(format string, args ...any) error { return Misuse{fmt.Errorf(format, args...)} }

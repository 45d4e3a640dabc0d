// Package functions lists drover's Lambda functions, for the stack, the
// sandbox and the command line. No function imports another.
package functions

import (
	"github.com/nodedrover/drover/functions/catalog"
	"github.com/nodedrover/drover/functions/groups"
	"github.com/nodedrover/drover/functions/interruption"
	"github.com/nodedrover/drover/functions/labeler"
	"github.com/nodedrover/drover/functions/lifecycle"
	"github.com/nodedrover/drover/functions/provision"
	"github.com/nodedrover/drover/functions/scaler"
	"github.com/nodedrover/drover/functions/templates"
	"github.com/nodedrover/drover/shared/platform/function"
)

// All returns every function.
func All() []function.Spec {
	return []function.Spec{
		catalog.Spec(),
		templates.Spec(),
		groups.Spec(),
		lifecycle.Spec(),
		interruption.Spec(),
		labeler.Spec(),
		scaler.Spec(),
		provision.Spec(),
	}
}

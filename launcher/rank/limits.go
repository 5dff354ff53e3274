package rank

import (
	"encoding/json"
	"fmt"
	"slices"
	"syscall"

	"mpishim/internal/machine"
	"mpishim/launcher/process"
)

// LimitsFlag is the first argument of this binary when it is to call TakeLimits.
const LimitsFlag = "--shim-limits"

// UnderLimits starts a rank by way of this binary, which takes the limits and then becomes the rank.
// A process has only one set of them, and an agent must not take those of one job among many.
func UnderLimits(spec process.Spec, limits process.Limits) process.Spec {
	text, _ := json.Marshal(limits) // it holds only numbers
	spec.Path, spec.Argv = "/proc/self/exe", slices.Concat([]string{"mpishim", LimitsFlag, string(text), spec.Path}, spec.Argv)
	return spec
}

// TakeLimits is handed the arguments after LimitsFlag, and returns only if the rank cannot be run.
func TakeLimits(sys machine.System, args []string) error {
	var limits process.Limits
	if len(args) < 3 || json.Unmarshal([]byte(args[0]), &limits) != nil {
		return fmt.Errorf("%s is for mpishim's own use", LimitsFlag)
	}
	limits.Apply()
	return Execute(sys, process.Spec{Path: args[1], Argv: args[2:]}, func(spec process.Spec) error {
		return syscall.Exec(spec.Path, spec.Argv, sys.Env)
	}).Err()
}

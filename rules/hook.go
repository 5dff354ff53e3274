package rules

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

// hookID stands for the rule in the hook's assignments.
const hookID = "hook"

// A hookReply is what a hook may print. Its env has the form that the plan's has.
type hookReply struct {
	Env      []job.Assignment
	Warnings []string
	Refuse   string
}

// RunHook hands the plan to the site's program and returns what it asks for. sys.Env is the user's
// environment, which a hook cannot override either. A refusal or a failure of the hook is the error.
func RunHook(sys machine.System, hook string, planJSON []byte) (Verdict, error) {
	program, err := sys.LookInstalled(hook)
	if err != nil {
		return Verdict{}, fmt.Errorf("cannot run the hook %s: %w; correct the setting hook", hook, err)
	}
	output, err := sys.Run(job.Command{Argv: []string{program}, Env: sys.Env, Dir: sys.Dir, Stdin: planJSON})
	if err != nil {
		return Verdict{}, fmt.Errorf("the hook %s failed: %w", hook, err)
	}
	reply, err := parseReply(output)
	if err != nil {
		return Verdict{}, fmt.Errorf(`the hook %s must print nothing, or one JSON object with "env", "warnings" or "refuse": %w`, hook, err)
	}
	if reply.Refuse != "" {
		return Verdict{}, fmt.Errorf("%s [hook %s]", reply.Refuse, hook)
	}
	verdict := Verdict{Warnings: reply.Warnings}
	user := settings{sys: sys, env: sys.Env}
	for _, a := range reply.Env {
		switch have, set := user.lookup(a.Name); {
		case !set:
			a.Rule, a.Reason = hookID, cmp.Or(a.Reason, "set by "+hook)
			verdict.Env = append(verdict.Env, a)
		case have.value != a.Value:
			verdict.Warnings = append(verdict.Warnings,
				fmt.Sprintf("keeping %s=%s%s, though the hook %s would set it to %s", a.Name, have.value, have.origin(), hook, a.Value))
		}
	}
	return verdict, nil
}

func parseReply(output []byte) (hookReply, error) {
	var reply hookReply
	if len(bytes.TrimSpace(output)) == 0 {
		return reply, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(output))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&reply); err != nil {
		return reply, err
	}
	if decoder.More() {
		return reply, errors.New("more text follows the object")
	}
	for _, a := range reply.Env {
		if !isVariableName(a.Name) || strings.Contains(a.Value, "\x00") {
			return reply, fmt.Errorf("%q cannot be a variable", a.Name+"="+a.Value)
		}
	}
	return reply, nil
}

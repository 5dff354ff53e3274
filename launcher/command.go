package launcher

import (
	"fmt"
	"os"
	"slices"

	"mpishim/launcher/agent"
	"mpishim/launcher/tree"
)

// roomyFiles is a limit on open files under which an agent can itself serve 2,000 ranks.
const roomyFiles = 16 << 10

// passOpenFileLimit sees to it that ranks on other hosts get the user's "ulimit -n". An agent takes
// a roomy one for its own. A lower one must be set before it starts, by the sh that is returned: Go
// then raises the agent's, and hands its children the old one.
func (j *Job) passOpenFileLimit() (prelude string) {
	if j.Bootstrap.PassesLimits {
		return ""
	}
	limit := j.Processes.OpenFileLimit()
	if limit == 0 || limit >= roomyFiles {
		j.node.Setup.Limits = j.Setup.Limits.WithOpenFiles(limit)
		return ""
	}
	return fmt.Sprintf(`ulimit -Sn %d 2>/dev/null || ulimit -Sn "$(ulimit -Hn)"; `, limit)
}

// agentProgram starts this binary on another host. Where it has siblings for other architectures, such
// as mpishim.aarch64, or is one of them, sh picks the one for the host.
func (j *Job) agentProgram() []string {
	const pick = `a="$0.$(uname -m)"; [ -x "$a" ] || a="$0"; exec "$a" "$@"`
	prelude, stem := *j.reach.prelude, tree.Stem(j.Self)
	for _, machine := range []string{"x86_64", "aarch64", "ppc64le", "riscv64", "s390x"} {
		if _, err := os.Stat(stem + "." + machine); err == nil {
			return []string{"/bin/sh", "-c", prelude + pick, stem}
		}
	}
	if prelude != "" {
		return []string{"/bin/sh", "-c", prelude + `exec "$0" "$@"`, j.Self}
	}
	return []string{j.Self}
}

// copyCommand starts an agent from a copy of this binary, which it reads from stdin.
func (j *Job) copyCommand() []string {
	return slices.Concat([]string{"/bin/sh", "-c", *j.reach.prelude + tree.CopyScript, tree.CopyPath}, agent.Invocation{CopyOf: j.Self}.Args())
}

package pool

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
func (p *Pool) passOpenFileLimit() (prelude string) {
	if p.Bootstrap.PassesLimits {
		return ""
	}
	limit := p.OpenFileLimit()
	if limit == 0 || limit >= roomyFiles {
		p.node.Setup.OpenFiles = limit
		return ""
	}
	return fmt.Sprintf(`ulimit -Sn %d 2>/dev/null || ulimit -Sn "$(ulimit -Hn)"; `, limit)
}

// agentProgram starts this binary on another host. Where it has siblings for other architectures, such
// as mpishim.aarch64, or is one of them, sh picks the one for the host.
func (p *Pool) agentProgram() []string {
	const pick = `a="$0.$(uname -m)"; [ -x "$a" ] || a="$0"; exec "$a" "$@"`
	prelude, stem := *p.starts.prelude, tree.Stem(p.Self)
	for _, machine := range []string{"x86_64", "aarch64", "ppc64le", "riscv64", "s390x"} {
		if _, err := os.Stat(stem + "." + machine); err == nil {
			return []string{"/bin/sh", "-c", prelude + pick, stem}
		}
	}
	if prelude != "" {
		return []string{"/bin/sh", "-c", prelude + `exec "$0" "$@"`, p.Self}
	}
	return []string{p.Self}
}

// copyCommand starts an agent from a copy of this binary, which it reads from stdin.
func (p *Pool) copyCommand() []string {
	return slices.Concat([]string{"/bin/sh", "-c", *p.starts.prelude + tree.CopyScript, tree.CopyPath}, agent.Invocation{CopyOf: p.Self}.Args())
}

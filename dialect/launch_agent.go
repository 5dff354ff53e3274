package dialect

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"mpishim/job"
)

// daemonCall matches, in a shell script, the name of Open MPI's daemon before the script's own arguments. It
// is written for sed as well as for Go.
const daemonCall = `[^[:space:]]*(orted|prted)"?[[:space:]]+("?[$][{]?[@*])`

// takeLaunchAgent puts what would start Open MPI's daemon before our agent. Ranks on other hosts then get the
// environment that it sets up, and of ours only what Open MPI would send.
func (p *parser) takeLaunchAgent() error {
	agent := cmp.Or(p.hosts.launchAgent, p.param("orte_launch_agent", "prte_launch_agent"))
	words := strings.Fields(agent.value)
	if len(words) == 0 || len(words) == 1 && isDaemon(words[0]) {
		return nil
	}
	wrap, text := words[:len(words)-1], agent.value
	if last := words[len(words)-1]; !isDaemon(last) {
		script, shell := p.readShellScript(last)
		if !regexp.MustCompile(daemonCall).MatchString(script.value) {
			return lacking(agent.source, `We start our agent only through a command that ends in orted or prted, or a shell script that runs orted "$@"`)
		}
		// The script runs without the daemon's name, so that its arguments, which are our agent, are the command.
		const withoutDaemon = `shell=$1 pattern=$2; shift 2; exec $shell -c "$(sed -E "s/$pattern/\\2/" "$0")" "$0" "$@"`
		wrap, text = append(wrap, "/bin/sh", "-c", withoutDaemon, script.source, shell, daemonCall), text+"\n"+script.value
	}
	if regexp.MustCompile(`\b(singularity|apptainer|docker|podman|enroot|shifter|ch-run)\b`).MatchString(text) {
		return lacking(agent.source, "Our agent may be missing inside the container")
	}
	p.request.Reach.Wrap, p.request.OnlyNative = wrap, agent.source
	p.global.inherit, p.global.sent = new(false), append(p.global.sent, p.sys.Env.Only(job.Names{"OMPI_*", "PMIX_MCA_*"})...)
	return nil
}

func isDaemon(word string) bool { return path.Base(word) == "orted" || path.Base(word) == "prted" }

// readShellScript returns a script's text and path, and the shell that runs it. All are empty for any other file.
func (p *parser) readShellScript(name string) (script spelling, shell string) {
	file, err := p.sys.LookPath(name)
	if err != nil {
		return spelling{}, ""
	}
	text, _ := p.sys.ReadText(file)
	first, _, _ := strings.Cut(text, "\n")
	shell, named := strings.CutPrefix(first, "#!")
	if !named || !regexp.MustCompile(`[/ ](ba|da|k|z)?sh\b`).MatchString(shell) {
		return spelling{}, ""
	}
	return spelling{text, file}, strings.TrimSpace(shell)
}

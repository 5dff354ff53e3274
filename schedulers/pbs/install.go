package pbs

import (
	"cmp"
	"path"
	"strings"

	"mpishim/internal/machine"
	"mpishim/job"
)

// setting reads one of PBS's own settings: from the environment, else from pbs.conf.
func setting(sys machine.System, name string) string {
	if value := sys.Env.Get(name); value != "" {
		return value
	}
	text, _ := sys.ReadText(cmp.Or(sys.Env.Get("PBS_CONF_FILE"), "/etc/pbs.conf"))
	return strings.TrimSpace(job.Env(strings.Split(text, "\n")).Get(name))
}

// findTool also looks where PBS is installed, since job scripts often set a PATH without it.
func findTool(sys machine.System, name string) (string, error) {
	if found, err := sys.LookPath(name); err == nil {
		return found, nil
	}
	return sys.LookIn(name, []string{cmp.Or(setting(sys, "PBS_EXEC"), "/opt/pbs") + "/bin"})
}

// originalNodeFile finds the file that PBS wrote, where a script has pointed PBS_NODEFILE at a copy.
// Tasks are routed by line number in the original, so an edited copy sends them to the wrong hosts.
func originalNodeFile(sys machine.System) string {
	named, id := sys.Env.Get("PBS_NODEFILE"), sys.Env.Get("PBS_JOBID")
	if path.Base(named) == id && path.Base(path.Dir(named)) == "aux" {
		return named
	}
	for _, home := range []string{setting(sys, "PBS_MOM_HOME"), setting(sys, "PBS_HOME"), "/var/spool/pbs", "/var/spool/torque"} {
		if info, err := sys.Stat(home + "/aux/" + id); home != "" && err == nil && !info.IsDir() {
			return home + "/aux/" + id
		}
	}
	return named
}

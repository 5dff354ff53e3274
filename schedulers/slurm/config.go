package slurm

import (
	"cmp"
	"path"
	"strings"

	"mpishim/job"
)

const maxIncludeDepth = 4

// signalsDescendants reports whether scancel signals every descendant of a task. proctrack/linuxproc
// does; proctrack/pgid reaches only the task's group, which ranks leave; proctrack/cgroup, the default,
// reaches only the task unless cgroup.conf says otherwise.
func signalsDescendants(sys job.System) bool {
	conf := configPath(sys)
	tracker := cmp.Or(configValue(sys, conf, "ProctrackType", 0), "proctrack/cgroup")
	if strings.HasSuffix(tracker, "cgroup") {
		children := configValue(sys, path.Dir(conf)+"/cgroup.conf", "SignalChildrenProcesses", 0)
		return children == "yes" || children == "true" || children == "1"
	}
	return strings.HasSuffix(tracker, "linuxproc")
}

func configPath(sys job.System) string {
	for _, name := range []string{sys.Env.Get("SLURM_CONF"), "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"} {
		if _, err := sys.Stat(name); name != "" && err == nil {
			return name
		}
	}
	return "/etc/slurm-llnl/slurm.conf"
}

// configValue returns the last value of key in one of Slurm's files, in lower case.
func configValue(sys job.System, file, key string, depth int) string {
	text, _ := sys.ReadText(file)
	value := ""
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		name, rest, isSetting := strings.Cut(line, "=")
		if isSetting {
			if strings.EqualFold(strings.TrimSpace(name), key) {
				value = strings.ToLower(strings.Trim(rest, " \t\n\""))
			}
		} else if words := strings.Fields(line); len(words) == 2 && strings.EqualFold(words[0], "include") && depth < maxIncludeDepth {
			if !path.IsAbs(words[1]) {
				words[1] = path.Join(path.Dir(file), words[1])
			}
			value = cmp.Or(configValue(sys, words[1], key, depth+1), value)
		}
	}
	return value
}

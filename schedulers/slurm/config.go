package slurm

import (
	"path"
	"slices"
	"strings"

	"mpishim/internal/machine"
)

const maxIncludeDepth = 4

// config holds the few settings of slurm.conf and cgroup.conf that we act on, in lower case.
// It is nil when slurm.conf cannot be read.
type config map[string]string

var configKeys = []string{"proctracktype", "taskplugin", "signalchildrenprocesses", "taskprolog", "plugstackconfig", "switchtype"}

func readConfig(sys machine.System) config {
	conf := config{}
	for _, file := range []string{
		sys.Env.Get("SLURM_CONF"), "/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf", "/etc/slurm-llnl/slurm.conf",
	} {
		if file != "" && conf.read(sys, file, 0) {
			conf.read(sys, path.Dir(file)+"/cgroup.conf", 0)
			if _, err := sys.Stat(path.Dir(file) + "/plugstack.conf"); err == nil {
				conf["plugstackconfig"] = "plugstack.conf"
			}
			return conf
		}
	}
	return nil
}

func (c config) read(sys machine.System, file string, depth int) bool {
	text, err := sys.ReadText(file)
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if key, value, isSetting := strings.Cut(line, "="); isSetting {
			if key = strings.ToLower(strings.TrimSpace(key)); slices.Contains(configKeys, key) {
				c[key] = strings.ToLower(strings.Trim(value, " \t\n\""))
			}
		} else if words := strings.Fields(line); len(words) == 2 && strings.EqualFold(words[0], "include") && depth < maxIncludeDepth {
			if !path.IsAbs(words[1]) {
				words[1] = path.Join(path.Dir(file), words[1])
			}
			c.read(sys, words[1], depth+1)
		}
	}
	return err == nil
}

// signalsDescendants reports whether scancel signals every descendant of a task. proctrack/linuxproc
// does; proctrack/pgid reaches only the task's group, which ranks leave; proctrack/cgroup, the default,
// reaches only the task unless cgroup.conf says otherwise.
func (c config) signalsDescendants() bool {
	if tracker := c["proctracktype"]; tracker != "" && !strings.HasSuffix(tracker, "cgroup") {
		return strings.HasSuffix(tracker, "linuxproc")
	}
	return slices.Contains([]string{"yes", "true", "1"}, c["signalchildrenprocesses"])
}

// mayEditTasks reports whether a TaskProlog or a SPANK plug-in may set variables in each task.
func (c config) mayEditTasks() bool { return c["taskprolog"] != "" || c["plugstackconfig"] != "" }

// mayBind reports whether the site may bind tasks. Where it cannot, srun complains of any --cpu-bind.
func (c config) mayBind() bool {
	return c == nil || c["taskplugin"] != "" && !strings.HasSuffix(c["taskplugin"], "none")
}

// hasVNIs reports whether each step gets its own virtual network on Slingshot, closed to other steps.
func (c config) hasVNIs(sys machine.System) bool {
	if c == nil {
		_, err := sys.Stat("/sys/class/cxi")
		return err == nil
	}
	return strings.HasSuffix(c["switchtype"], "hpe_slingshot") || sys.Env.Has("SLINGSHOT_VNIS")
}

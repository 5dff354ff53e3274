package commands

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"mpishim/internal/machine"
	"mpishim/internal/suggest"
	"mpishim/job"
	"mpishim/launcher/link"
	"mpishim/mpi"
	"mpishim/schedulers"
)

// The values of the setting "log".
const (
	logOff  = "off"
	logText = "debug"
	logJSON = "json"
)

// settings are our own options, from flags, variables and files. docs/settings.md lists them.
type settings struct {
	mode                          string
	scheduler, bootstrap, dialect string
	flavor                        job.Flavor
	terminal                      string
	log, report, jobLog           string
	config, siteConfig            string
	rules, hook                   string
	sysroot, topology             string
	gpusPerRank, fanout           int
	timing                        link.Timing
	connect, silence, hangNotice  time.Duration

	// given holds the settings that are not at their default, and files says where we looked.
	given    map[string]givenValue
	files    []settingsFile
	warnings []string
}

type givenValue struct{ value, origin string }

// A setting is the flag --shim-NAME, the variable MPISHIM_NAME and the key NAME.
type setting struct {
	name, value, help string
	fallback          string
	set               func(text string) error
}

func (s *settings) table() []setting {
	return []setting{
		{"mode", "MODE", "who starts the ranks: native, direct or vendor", "", oneOf(&s.mode, "native", "direct", "vendor")},
		{"scheduler", "NAME", "in place of the one detected: " + strings.Join(schedulers.Names(), ", "), "", word(&s.scheduler)},
		{"bootstrap", "NAME", "how agents start: local, ssh, " + strings.Join(schedulers.BootstrapWords(), ", "), "", word(&s.bootstrap)},
		{"dialect", "NAME", "whose command line this is: openmpi4, openmpi5, hydra or intel", "", word(&s.dialect)},
		{"flavor", "NAME[@VERSION]", "the program's MPI, in place of the one detected", "", s.setFlavor},
		{"terminal", "WHEN", "whether the rank that reads a terminal gets every key: auto, yes or no", "auto", oneOf(&s.terminal, "yes", "no")},
		{"gpus-per-rank", "N", "give each rank the N GPUs nearest to its cores", "0", count(&s.gpusPerRank, 0)},
		{"grace", "TIME", "how long ranks get to end before SIGKILL; unless it is set, a scheduler follows up its own SIGTERM", "3s", duration(&s.timing.Grace, 0)},
		{"connect-timeout", "TIME", "how long an agent may take to start", "60s", duration(&s.connect, time.Millisecond)},
		{"silence", "TIME", "how long a host may be silent before it counts as lost; off waits until its connection is dead", "off", s.setSilence},
		{"leftovers", "WHAT", "keep or end what the ranks of a job that succeeded leave running", "keep", s.setLeftovers},
		{"hang-notice", "TIME", "how long we wait for ranks at start-up, or for a silent host, before naming them", "60s", duration(&s.hangNotice, time.Millisecond)},
		{"fanout", "N", "how many children an agent may have", "32", count(&s.fanout, 1)},
		{"rules", "FILES", "more rule files, with commas between them", "", text(&s.rules)},
		{"hook", "PROGRAM", "a program that sees the plan and may amend it", "", text(&s.hook)},
		{"config", "FILE", "the user's settings file", "", text(&s.config)},
		{"site-config", "FILE", "the site's settings file", "", text(&s.siteConfig)},
		{"log", "LEVEL", "a trace of the launcher and all agents on stderr: off, debug or json", logOff, s.setLog},
		{"report", "FILE", "afterwards, say where time and memory went: off, text or json; or name a JSON file", reportOff, s.setReport},
		{"job-log", "FILE", "append one JSON line for each job to this file, or to \"syslog\"", "", s.setJobLog},
		{"sysroot", "FOLDER", "read sys/, proc/ and dev/ below this folder", "", text(&s.sysroot)},
		{"topology", "TEXT", "an hwloc synthetic topology for all hosts, for dry runs", "", text(&s.topology)},
	}
}

// loadSettings takes each setting from the first that has it: flag, variable, user's file, site's file.
func loadSettings(sys machine.System, flags map[string]string) (*settings, error) {
	s := &settings{given: map[string]givenValue{}}
	table := s.table()
	for _, row := range table {
		if row.fallback != "" {
			_ = row.set(row.fallback)
		}
	}
	for name, value := range flags {
		if err := s.apply(table, name, value, "--shim-"+name, "--shim-"); err != nil {
			return nil, err
		}
	}
	if err := s.readVariables(table, sys.Env); err != nil {
		return nil, err
	}
	if err := s.readFiles(table, sys); err != nil {
		return nil, err
	}
	return s, nil
}

// apply sets one setting, unless a stronger source has. prefix spells a suggestion like the origin.
func (s *settings) apply(table []setting, name, value, origin, prefix string) error {
	name = settingName(name)
	place := slices.IndexFunc(table, func(row setting) bool { return row.name == name })
	if place < 0 {
		if nearest, _ := suggest.Nearest(name, settingNames(table)); nearest != "" {
			return job.Usagef("%s: unknown setting; did you mean %s%s?", origin, prefix, nearest)
		}
		return job.Usagef("%s: unknown setting; \"%s settings\" lists them", origin, ownName)
	}
	if s.given[name].origin != "" {
		return nil
	}
	s.given[name] = givenValue{value, origin}
	if err := table[place].set(value); err != nil {
		return job.Usagef("%s: %w", origin, err)
	}
	return nil
}

func (s *settings) readVariables(table []setting, env job.Env) error {
	const prefix = "MPISHIM_"
	for _, entry := range env.Only(job.Names{prefix + "*"}) {
		variable, value, _ := strings.Cut(entry, "=")
		name := settingName(strings.TrimPrefix(variable, prefix))
		switch nearest, slips := suggest.Nearest(name, settingNames(table)); {
		case value == "":
		case nearest == name:
			if err := s.apply(table, name, value, variable, ""); err != nil {
				return err
			}
		case nearest != "" && slips <= 2:
			s.warnings = append(s.warnings, fmt.Sprintf("%s is set, but is no setting; did you mean %s?", variable, variableOf(nearest)))
		}
	}
	return nil
}

func settingName(spelling string) string {
	return strings.ReplaceAll(strings.ToLower(spelling), "_", "-")
}

func variableOf(name string) string {
	return "MPISHIM_" + strings.ReplaceAll(strings.ToUpper(name), "-", "_")
}

func settingNames(table []setting) []string {
	names := make([]string, len(table))
	for i, row := range table {
		names[i] = row.name
	}
	return names
}

// leastSilence keeps a short hang-notice from naming hosts that are only busy.
const leastSilence = 4 * time.Second

func (s *settings) silenceLimits() link.Silence {
	return link.Silence{Notice: max(s.hangNotice, leastSilence), Limit: s.silence}
}

// timingUnder leaves the SIGKILL after a SIGTERM to a scheduler: programs count on all of the time
// that it allows for a checkpoint.
func (s *settings) timingUnder(scheduler job.Scheduler) link.Timing {
	timing := s.timing
	if timing.TermGrace = timing.Grace; scheduler != job.SchedulerNone && s.given["grace"].origin == "" {
		timing.TermGrace = link.Unbounded
	}
	if scheduler != job.SchedulerNone {
		timing.Echo, timing.AwaitWork = link.SchedulerEcho, true
	}
	return timing
}

// The values of the setting "report" that are not files.
const (
	reportOff  = "off"
	reportText = "text"
	reportJSON = "json"
)

func (s *settings) setReport(value string) error {
	switch {
	case meansOff(value):
		s.report = ""
	case meansOn(value), strings.EqualFold(value, reportText):
		s.report = reportText
	case strings.EqualFold(value, reportJSON):
		s.report = reportJSON
	case value == "-":
		s.report = "/dev/stdout"
	default:
		s.report = value
	}
	return nil
}

func (s *settings) setSilence(value string) error {
	if s.silence = 0; meansOff(value) {
		return nil
	}
	return duration(&s.silence, 100*time.Millisecond)(value)
}

func (s *settings) setLeftovers(value string) error {
	err := oneOf(&value, "keep", "end")(value)
	s.timing.EndLeftovers = value == "end"
	return err
}

func (s *settings) setLog(value string) error {
	if meansOff(value) {
		value = logOff
	} else if meansOn(value) {
		value = logText
	}
	return oneOf(&s.log, logOff, logText, logJSON)(value)
}

func (s *settings) setJobLog(value string) error {
	if meansOn(value) || strings.HasPrefix(value, "-") {
		return fmt.Errorf("%q is no file's name; give one, or syslog", value)
	}
	if !meansOff(value) {
		s.jobLog = value
	}
	return nil
}

func (s *settings) setFlavor(value string) (err error) {
	if _ = word(&value)(value); value != "" {
		s.flavor, err = mpi.Parse(value)
	}
	return err
}

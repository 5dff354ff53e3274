// Package config reads mpishim's own settings from flags, variables and files. docs/settings.md lists them.
package config

import (
	"fmt"
	"strings"
	"time"

	"mpishim/job"
	"mpishim/mpi"
	"mpishim/schedulers"
)

// The values of Settings.Log, and those of Settings.Report that are not files.
const (
	Off        = "off"
	LogText    = "debug"
	LogJSON    = "json"
	ReportText = "text"
	ReportJSON = "json"
)

// Settings are the values in force. An empty text leaves the choice to mpishim.
type Settings struct {
	Mode                                job.Mode
	Scheduler, Bootstrap, Dialect       string
	Flavor                              job.Flavor
	Terminal                            job.Console
	Log, Report, JobLog                 string
	PMI, NamesFolder                    string
	PrivateNames, TorchEnv              bool
	Hook                                string
	Tools                               []job.Tool
	Sysroot, Topology                   string
	GPUsPerRank, Fanout, OnDemandFrom   int
	EndLeftovers                        bool
	Grace, Connect, Silence, HangNotice time.Duration

	// Files says where we looked, the strongest place first.
	Files    []File
	Warnings []string

	userFile, siteFile, ruleFiles string
	given                         map[string]Given
}

// A Given is a setting as it was written, and where.
type Given struct{ Value, Origin string }

// Given returns the zero value for a setting that is at its default.
func (s *Settings) Given(name string) Given { return s.given[name] }

// A Setting is the flag --shim-NAME, the variable MPISHIM_NAME and the key NAME.
type Setting struct {
	// Value names its value, as in "FILE".
	Name, Value string
	Help        string
	// Choices holds the usual values, where they are few.
	Choices []string
	Default string
	set     func(text string) error
}

// Meaning is Help with the choices.
func (s Setting) Meaning() string {
	if last := len(s.Choices) - 1; last > 0 {
		return s.Help + ": " + strings.Join(s.Choices[:last], ", ") + " or " + s.Choices[last]
	}
	return s.Help
}

// Table lists the settings.
func Table() []Setting { return new(Settings).table() }

func (s *Settings) table() []Setting {
	modes, terminals, leftovers := []string{"native", "direct", "vendor"}, []string{"auto", "yes", "no"}, []string{"keep", "end"}
	ways := []string{"auto", "socket", "port"}
	logs := []string{Off, LogText, LogJSON}
	return []Setting{
		{"mode", "MODE", "who starts the ranks", modes, "", oneOf(&s.Mode, modes)},
		{"scheduler", "NAME", "in place of the one detected", schedulers.Names(), "", word(&s.Scheduler)},
		{"bootstrap", "NAME", "how agents start", append([]string{"local", "ssh"}, schedulers.BootstrapWords()...), "", word(&s.Bootstrap)},
		{"dialect", "NAME", "whose command line this is", job.Dialects(), "", word(&s.Dialect)},
		{"flavor", "NAME[@VERSION]", "the program's MPI, in place of the one detected", nil, "", s.setFlavor},
		{"terminal", "WHEN", "whether the rank that reads a terminal gets every key", terminals, "auto", oneOf(&s.Terminal, terminals)},
		{"gpus-per-rank", "N", "give each rank the N GPUs nearest to its cores", nil, "0", count(&s.GPUsPerRank, 0)},
		{"pmi", "WAY", "how ranks of the MPICH family reach the launcher", ways, "auto", oneOf(&s.PMI, ways)},
		{"on-demand-from", "N", "how many values a PMI fence must bring for them to be fetched on demand; 0 is never", nil, "8192", count(&s.OnDemandFrom, 0)},
		{"names", "SCOPE", "who sees published names: the user's jobs, this job, or those that name the same folder", nil, "user", s.setNames},
		{"torch-env", "WHEN", "give ranks RANK, WORLD_SIZE, LOCAL_RANK, MASTER_ADDR and a free MASTER_PORT", []string{Off, "on"}, Off, onOrOff(&s.TorchEnv)},
		{"grace", "TIME", "how long ranks get to end before SIGKILL; unless it is set, a scheduler follows up its own SIGTERM", nil, "3s", duration(&s.Grace, 0)},
		{"connect-timeout", "TIME", "how long an agent may take to start", nil, "60s", duration(&s.Connect, time.Millisecond)},
		{"silence", "TIME", "how long a host may be silent before it counts as lost; off waits until its connection is dead", nil, Off, s.setSilence},
		{"leftovers", "WHAT", "what to do with processes that the ranks of a job that succeeded leave running", leftovers, "keep", s.setLeftovers(leftovers)},
		{"hang-notice", "TIME", "how long we wait for ranks at start-up, or for a silent host, before naming them", nil, "60s", duration(&s.HangNotice, time.Millisecond)},
		{"fanout", "N", "how many children an agent may have", nil, "32", count(&s.Fanout, 1)},
		{"rules", "FILES", "more rule files, with commas between them", nil, "", text(&s.ruleFiles)},
		{"hook", "PROGRAM", "a program that sees the plan and may amend it", nil, "", text(&s.Hook)},
		{"tool", "COMMAND:RANKS", "put a command before the program of some ranks, as in \"valgrind -q:0,17\"", nil, "", s.setTools},
		{"config", "FILE", "the user's settings file", nil, "", text(&s.userFile)},
		{"site-config", "FILE", "the site's settings file", nil, "", text(&s.siteFile)},
		{"log", "LEVEL", "a trace of the launcher and all agents on stderr", logs, Off, s.setLog(logs)},
		{"report", "FILE", "afterwards, say where time and memory went, in a JSON file or on stderr", []string{Off, ReportText, ReportJSON}, Off, s.setReport},
		{"job-log", "FILE", "append one JSON line for each job to this file, or to \"syslog\"", nil, "", s.setJobLog},
		{"sysroot", "FOLDER", "read sys/, proc/ and dev/ below this folder", nil, "", text(&s.Sysroot)},
		{"topology", "TEXT", "an hwloc synthetic topology for all hosts, for dry runs", nil, "", text(&s.Topology)},
	}
}

func (s *Settings) setReport(value string) error {
	switch {
	case meansOff(value):
		s.Report = ""
	case meansOn(value), strings.EqualFold(value, ReportText):
		s.Report = ReportText
	case strings.EqualFold(value, ReportJSON):
		s.Report = ReportJSON
	case value == "-":
		s.Report = "/dev/stdout"
	default:
		s.Report = value
	}
	return nil
}

func (s *Settings) setNames(value string) error {
	switch s.NamesFolder, s.PrivateNames = "", false; {
	case strings.Contains(value, "/"):
		s.NamesFolder = value
	case strings.EqualFold(value, "job"):
		s.PrivateNames = true
	case !strings.EqualFold(value, "user"):
		return fmt.Errorf("%q is not user, job or a folder, such as ./names", value)
	}
	return nil
}

func (s *Settings) setTools(value string) (err error) {
	s.Tools, err = job.ParseTools(value)
	return err
}

func (s *Settings) setSilence(value string) error {
	if s.Silence = 0; meansOff(value) {
		return nil
	}
	return duration(&s.Silence, 100*time.Millisecond)(value)
}

func (s *Settings) setLeftovers(choices []string) func(string) error {
	return func(value string) error {
		err := oneOf(&value, choices)(value)
		s.EndLeftovers = value == "end"
		return err
	}
}

func (s *Settings) setLog(choices []string) func(string) error {
	return func(value string) error {
		if meansOff(value) {
			value = Off
		} else if meansOn(value) {
			value = LogText
		}
		return oneOf(&s.Log, choices)(value)
	}
}

// ReportFile returns the file that the setting "report" names, or "".
func (s *Settings) ReportFile() string {
	if s.Report == ReportText || s.Report == ReportJSON {
		return ""
	}
	return s.Report
}

func (s *Settings) setJobLog(value string) error {
	if meansOn(value) || strings.HasPrefix(value, "-") {
		return fmt.Errorf("%q is no file's name; give one, or syslog", value)
	}
	if !meansOff(value) {
		s.JobLog = value
	}
	return nil
}

func (s *Settings) setFlavor(value string) (err error) {
	if _ = word(&value)(value); value != "" {
		s.Flavor, err = mpi.Parse(value)
	}
	return err
}

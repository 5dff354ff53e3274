package config

import (
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/internal/machine"
	"mpishim/job"
)

// FuzzSettings shows that any file, variable and flag give a refusal that says where, or usable
// settings in which the flag wins.
func FuzzSettings(f *testing.F) {
	f.Add("version = 1\ngrace = \"2m\"\nFanout = 4\nrules = [\"a.toml\"]\nflavor = 'intel@2019.7'\n[[rule]]\n", "SILENCE=1.5", "grace", "500 ms")
	f.Add("job_log = \"syslog\"\nsite-config = \"site\"\nhook = \"./h\"\n", "GRAC=1", "mode", "Native")
	f.Fuzz(func(t *testing.T, file, variable, flag, value string) {
		sys := machine.System{
			Dir: "/work", Env: job.Env{"HOME=/home", "MPISHIM_" + variable},
			FS: fstest.MapFS{"home/.config/mpishim/config.toml": {Data: []byte(file)}},
		}
		s, err := Load(sys, map[string]string{flag: value})
		if err != nil {
			named := func(place string) bool { return strings.Contains(err.Error(), place) }
			if job.StatusOf(err) != job.StatusUsage || !named("config.toml") && !named("MPISHIM_") && !named("--shim-") && !named("settings file") {
				t.Errorf("%q, of status %d, names no place", err, job.StatusOf(err))
			}
			return
		}
		if given := s.given[settingName(flag)]; given.Value != value || given.Origin != "--shim-"+flag {
			t.Errorf("the flag lost to %+v", given)
		}
		if s.Fanout < 1 || s.GPUsPerRank < 0 || s.Grace < 0 || s.Connect <= 0 || s.Silence < 0 || s.HangNotice <= 0 {
			t.Errorf("%+v cannot be used", s)
		}
	})
}

package fuzz

import (
	"fmt"
	"strings"
	"testing"

	"mpishim/job"
	"mpishim/launcher/stacks"
	"mpishim/mpi"
	"mpishim/rules"
)

// FuzzReplies shows that nothing a hook prints can override the user or make a broken variable, and
// that a debugger's output gives single words.
func FuzzReplies(f *testing.F) {
	f.Add(`{"env": [{"name": "A", "value": "1", "reason": "r"}, {"name": "MINE", "value": "y"}], "warnings": ["w"], "refuse": ""}`)
	f.Add("TID 7:\n#0  0x7f3a poll@GLIBC_2.2.5\n#1  0x7f3b in main () at a.c:3\n")
	f.Fuzz(func(t *testing.T, reply string) {
		sys := fakeSystem(job.Env{"MINE=x"}, reply, map[string]string{"/bin/hook": "", "/bin/gdb": ""})
		verdict, err := rules.RunHook(sys, "hook", nil)
		if err != nil && (!strings.Contains(err.Error(), "hook") || len(verdict.Env) > 0) {
			t.Errorf("%q comes with %v", err, verdict.Env)
		}
		for _, set := range verdict.Env {
			if set.Name == "" || sys.Env.Has(set.Name) || strings.Contains(set.Name, "=") || strings.Contains(set.Name+set.Value, "\x00") {
				t.Errorf("the hook may set %+v", set)
			}
		}
		stacks.FromBacktrace(sys, reply)
		frames, err := stacks.Of(sys, 1)
		if (err == nil) != (len(frames) > 0) || strings.Contains(fmt.Sprint(frames), "\n") {
			t.Errorf("the stack is %q, %v", frames, err)
		}
	})
}

// FuzzInstallation gives the same text as a wrapper script and as a vendor's mpirun, with any
// command line and modules. The search must end, name only files that exist, and be sure of nothing.
func FuzzInstallation(f *testing.F) {
	f.Add("#!/usr/bin/env -S python3 -u\n", "-c|A=1 app; x", "LD_LIBRARY_PATH=$ORIGIN:/lib;/x\nLD_PRELOAD=a.so b.so")
	f.Add("#!/bin/app\n", "app", "PATH=.:/bin/../bin")
	f.Add("#!/bin/sh\n# ours\nexec '/opt/mpishim' run\n", "", "CRAY_MPICH_VERSION=8.1.2\nCRAY_MPICH_DIR=/")
	f.Fuzz(func(t *testing.T, text, line, env string) {
		files := map[string]string{}
		for _, name := range []string{"/bin/app", "/bin/mpirun", "/bin/mpiexec.hydra", "/bin/python3"} {
			files[name] = text
		}
		sys := fakeSystem(strings.Split(env, "\n"), "", files)
		probe := job.ProbeProgram{Path: "/bin/app", Argv: strings.Split("app|"+line, "|"), Env: sys.Env}
		program := mpi.Of(sys, []job.ProbeProgram{probe}, job.Flavor{}, "/self")[0]
		_, mpirun := mpi.Loaded(sys, "/self")
		for _, name := range []string{program.Flavor.Library, mpirun} {
			if _, err := sys.Stat(name); name != "" && err != nil {
				t.Errorf("%q is named, but: %v", name, err)
			}
		}
		if program.Flavor.Linked {
			t.Errorf("no library is installed, yet the program links %+v", program.Flavor)
		}
	})
}

package mpi

import (
	"strings"
	"testing"

	"mpishim/job"
)

func TestThePortIsForCommandsThatLoseTheSocketAndCanUseIt(t *testing.T) {
	interpreter := app().with(func(im *image) { im.imports = []string{"execve"} })
	built := func(folder string) image { return app("libmpi.so.12").with(func(im *image) { im.rpath = folder }) }
	sys := fakeSystem(t, map[string]any{
		"bin/sh": interpreter, "bin/python3": interpreter, "conda/bin/python": interpreter, "conda/lib/" + portlessLibrary: "",
		"new/libmpi.so.12": mpich("4.3.2"), "old/libmpi.so.12": mpich("3.3.2"), "work/new": built("/new"), "work/old": built("/old"),
		"work/client": app().with(func(im *image) { im.constants = "PMI_FD" }),
		"work/outer":  "#!/bin/sh\n./inner\n", "work/inner": "#!/usr/bin/env python3\n", "work/raw": "echo >&$PMI_FD",
		"work/old.py": "subprocess.run(['./old'])",
	})
	for command, want := range map[string]bool{
		"./new": false, "sh -c true": false, "sh -c ./new": true, "sh -c ./old": false, "sh -c sudo ./new": false,
		"python3 x.py": true, "./outer": true, "python3 old.py": false, "/conda/bin/python x.py": false,
		"python3 ./client": false, "sh raw ./new": false,
	} {
		argv := strings.Fields(command)
		path, _ := sys.LookIn(argv[0], []string{"/bin"})
		if got := Of(sys, []job.ProbeProgram{{Path: path, Argv: argv, Env: job.Env{"PATH=/bin"}}}, job.Flavor{}, "/self")[0].PMIPort; got != want {
			t.Errorf("%s: got %t", command, got)
		}
	}
}

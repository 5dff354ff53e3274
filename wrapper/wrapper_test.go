package wrapper

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"mpishim/internal/machine"
	"mpishim/job"
)

func read(line, script string) Command {
	disk := fstest.MapFS{"script": {Mode: 0o755, Data: []byte("#!/bin/sh\n" + script)}}
	for _, name := range []string{"app", "bin/env", "bin/echo", "bin/stat", "bin/sh"} {
		disk[name] = &fstest.MapFile{Mode: 0o755, Data: []byte("\x7fELF")}
	}
	return Read(machine.System{FS: disk}, job.ProbeProgram{Argv: strings.Fields(line), Dir: "/", Env: job.Env{"PATH=/bin"}})
}

func TestCarryThroughACommandLine(t *testing.T) {
	env := job.Env{"PMI_FD=8", "TOKEN=x", "FI_PROVIDER=tcp", "UCX_TLS=exported"}
	// The settings belong where the @ stands.
	for _, line := range []string{
		"env -i @ ./app", "/usr/bin/env - @ A=b ./app -i", "env --ignore-environment -- @ ./app", "env --ignore-e @ ./app",
		"env -u HOME -i @ ./app", "env -iu HOME @ ./app", "env -i -C /tmp --unset=A @ ./app", "env -- - @ ./app",
		"timeout 5 taskset -c 0 env -i @ ./app", "perf stat env -i @ env -i @ ./app",
		"env ./app", "env -uinput ./app", "env -u i ./app -i", "./app env -i", "timeout 5 echo env -i", "env -i -S ./app", "env -u",
	} {
		argv, _ := read(strings.ReplaceAll(line, "@", ""), "").Carry(env, job.Env{"FI_PROVIDER=tcp", "TOKEN=x"}, nil)
		if got, want := strings.Join(argv, " "), strings.ReplaceAll(line, "@", "PMI_FD=8 FI_PROVIDER=tcp"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for line, want := range map[string]string{
		"env -i -u PMI_FD ./app":            "env -i -u PMI_FD ./app",
		"bwrap --clearenv --bind / / ./app": "bwrap --clearenv --setenv PMI_FD 8 --bind / / ./app",
	} {
		if argv, _ := read(line, "").Carry(env, nil, nil); strings.Join(argv, " ") != want {
			t.Errorf("got %s, want %s", argv, want)
		}
	}
}

func TestCarryIntoAContainer(t *testing.T) {
	for _, c := range []struct{ line, script, want string }{
		{"apptainer exec --cleanenv image ./app", "", "CUDA_VISIBLE_DEVICES PMI_FD"},
		{"singularity run -eB /x image.sif", "", "CUDA_VISIBLE_DEVICES PMI_FD"},
		{"apptainer exec image ./app -e", "", ""},
		{"./script", "apptainer exec -e image app", "CUDA_VISIBLE_DEVICES PMI_FD"},
		{"sh script", "export CUDA_VISIBLE_DEVICES=$MPISHIM_LOCAL_RANK\napptainer exec --cleanenv image app", "PMI_FD"},
		{"./script", "# apptainer exec -e image app", ""},
	} {
		_, env := read(c.line, c.script).Carry(job.Env{"PMI_FD=8", "CUDA_VISIBLE_DEVICES=0,1", "PMIX_INSTALL_PREFIX=/host"}, nil, nil)
		if got := strings.ReplaceAll(strings.Join(env.Only(job.Names{"APPTAINERENV_*"}).Names(), " "), "APPTAINERENV_", ""); got != c.want {
			t.Errorf("%s with %q: carried %q, want %q", c.line, c.script, got, c.want)
		}
	}
}

func TestAScriptThatClearsTheEnvironmentIsKnown(t *testing.T) {
	for script, want := range map[string]bool{
		`exec env -i "$@"`: true, `(exec -c "$@")`: true, `unset PMI_FD; "$@"`: true, `env A=b "$@"`: false, `cp "$@" /tmp`: false,
	} {
		if got := slices.Contains(read("./script ./app", script).ClearedWords(), "./app"); got != want {
			t.Errorf("%s: got %v", script, got)
		}
	}
}

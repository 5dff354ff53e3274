package dialect

import (
	"strings"
	"testing"

	"mpishim/job"
)

func TestAppFileCommentsAndContinuations(t *testing.T) {
	for _, row := range []struct {
		dialect    job.Dialect
		text, want string
	}{
		{hydra, "# -n 1 old \\\n-n 1 new\n-n 1 last\n", "new|last"},
		{o4, "  #-n 1 old \\\n-n 1 new\n", "new"},
		{intel, "-n 1 one # note \\\n-n 1 two\n", "one|two"},
		{hydra, "-n 1 one 'a b' # it's old \\\n-n 1 two\n", "one,a b|two"},
		{hydra, "-n 1 one \\\n# old \\\n  # older\n two\n-n 1 last\n", "one,two|last"},
		{hydra, "-n 1 one \\\n# -x old\n-n 1 last\n", "one|last"},
		{hydra, "-n 1 one 'a #b' \\\n c\n", "one,a #b,c"},
		{hydra, "-n 1 one it's # note \\\n-n 1 two\n", "one,it's|two"},
		{hydra, "-n 1 one \\\n\n-n 1 two \\", "one|two"},
		{hydra, "-n 1 one\n\ufeff-n 1 two\u200b\n\x1a", "one|two"},
		{hydra, "// -n 1 old \\\n-n 1 new // kept\n", "new,//,kept"},
		{o4, "//-n 1 old\n-n 1 new http://a // note\n", "new,http://a"},
		// Only Hydra knows continuations.
		{hydra, "-n 1 one \\\n-n 1 two\n", "one,-n,1,two"},
		{intel, "-n 1 one \\\n-n 1 two\n", `one,\|two`},
		{o5, "-np 1 one \\\n-np 1 two\n", `one,\|two`},
		{intel, "-n 1 one : \\\n-n 1 two\n", "one|two"},
		{intel, "-n 1 \\\n one \\\n --steps 5\n", "one,--steps,5"},
	} {
		request, err := parseLine(row.dialect, "-configfile file", files{"file": row.text})
		var programs []string
		for _, program := range request.Programs {
			programs = append(programs, strings.Join(program.Argv, ","))
		}
		if got := strings.Join(programs, "|"); err != nil || got != row.want {
			t.Errorf("%s, %q: got %q, %v; want %q", row.dialect, row.text, got, err, row.want)
		}
	}
}

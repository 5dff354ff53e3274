package dialect

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"mpishim/internal/intset"
	"mpishim/job"
)

func utf16File(text string) string {
	data := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

// asPeopleSave gives a file as editors and habits change it.
func asPeopleSave(clean string) map[string]string {
	return map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16File(strings.ReplaceAll(clean, "\n", "\r\n")),
		"upper case":      strings.ReplaceAll(strings.ToUpper(clean), "BOB", "bob"),
		"tabs":            strings.ReplaceAll(clean, " ", "\t \t"),
		"spaced signs":    strings.NewReplacer("=", " = ", ",", ", ").Replace(clean),
		"comments":        strings.ReplaceAll(clean, "\n", " # note\n"),
		"no last newline": strings.TrimSuffix(clean, "\n"),
	}
}

func TestOneReaderTakesEveryHostFileGrammar(t *testing.T) {
	const clean = "n1\nn2:3\nbob@n3 slots=2 max_slots=4\nn[08-09] cpu=1 user=bob\nn4 max-slots=2\nn5:2 binding=rr\nfd00::1\nn6\n^n6\n"
	want := []job.HostEntry{
		{Name: "n1"},
		{Name: "n2", Slots: 3, Counted: true},
		{Name: "n3", User: "bob", Slots: 2, Counted: true, Firm: true, MaxSlots: 4},
		{Name: "n08", User: "bob", Slots: 1, Counted: true, Firm: true},
		{Name: "n09", User: "bob", Slots: 1, Counted: true, Firm: true},
		{Name: "n4", Slots: 2, Counted: true, Firm: true, MaxSlots: 2},
		{Name: "n5", Slots: 2, Counted: true, Binding: &job.HydraBinding{RoundRobin: true}},
		{Name: "fd00::1"},
	}
	for form, text := range asPeopleSave(clean) {
		request, err := parseLine(o4, "-f hosts app", files{"hosts": text})
		if diff := cmp.Diff(want, request.Layout.Hosts.Entries); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", form, err, diff)
		}
	}
}

func TestRankFileLinesComeInAnyOrder(t *testing.T) {
	want := []job.RankLine{
		{Host: "+n1", Where: "ranks:2", Cores: []job.CoreRange{{Packages: intset.Set{1}}}},
		{Host: "n2", Where: "ranks:1", Cores: []job.CoreRange{{Cores: intset.Set{0}}, {Cores: intset.Set{2, 3}}}},
	}
	for form, text := range asPeopleSave("rank 1=n2 slot=0,2-3\nrank 0=+n1 slot=1:*\n") {
		request, err := parseLine(o5, "--map-by rankfile:file=ranks app", files{"ranks": text})
		if diff := cmp.Diff(want, request.Layout.RankFile); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", form, err, diff)
		}
	}
}

func TestAnyFileParsesOrIsAUsageError(t *testing.T) {
	pieces := strings.Split("n1|rank |0|2|slot|slots|=|:|,| |\n|@|[|]|-|^|#|*|;|\\|\"|-n |\x00|\xff", "|")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "text"), "")
		for _, option := range []string{"-f", "--rankfile", "--app", "--tune"} {
			if _, err := parseLine(o4, option+" file app", files{"file": text}); err != nil && job.StatusOf(err) != job.StatusUsage {
				t.Fatalf("%s: %v", option, err)
			}
		}
	})
}

func TestFileNamesMayHoldSpaces(t *testing.T) {
	sys := system(files{"my hosts": "n1", "my tune": "a = 1"})
	if _, err := Parse(o4, []string{"-f", "my hosts", "--tune", "my tune", "app"}, sys); err != nil {
		t.Error(err)
	}
}

func TestSpawnHostsReadsBothInfoKeys(t *testing.T) {
	spawn := job.Spawn{Programs: []job.SpawnProgram{{Hosts: "n2"}, {HostFile: "hosts"}, {}}}
	lists, err := SpawnHosts(spawn, system(files{"hosts": "n3\nn4\n"}))
	if err != nil || lists[0].Entries[0].Name != "n2" || len(lists[1].Entries) != 2 || len(lists[2].Entries) != 0 {
		t.Errorf("got %+v, %v", lists, err)
	}
}

func TestHostAndRankFilesTakeOpenMPIsComments(t *testing.T) {
	request, err := parseLine(o4, "-f hosts --rankfile ranks app", files{
		"hosts": "// old\nn1 slots=2 // note \\\n/* n2\nn3 */\n# n5 /*\nn4 /* note */ slots=3\n",
		"ranks": "/* rank 0=n2 slot=0\n*/\nrank 0=n1 slot=0:* // note\n",
	})
	want := []job.HostEntry{{Name: "n1", Slots: 2, Counted: true, Firm: true}, {Name: "n4", Slots: 3, Counted: true, Firm: true}}
	if diff := cmp.Diff(want, request.Layout.Hosts.Entries); err != nil || diff != "" {
		t.Fatalf("%v\n%s", err, diff)
	}
	if where := request.Layout.RankFile[0].Where; where != "ranks:3" {
		t.Errorf("rank 0 comes from %s", where)
	}
}

func TestCountIsNeverTakenForHost(t *testing.T) {
	for _, text := range []string{
		"node1,4", "node1, 4", "node1 ,4,", "4,node1", "node1\n4", "node1,\n4", "node1:2,4", "node1,4.0", "n[1-2],4",
		"node1,[1-2]", "node1,4 slots=2", "node1,bob@4", "node1,4:2", "10.0.0.1,4", "node1,4x", "node1,auto", "node1+4",
		"node1 4", "4 node1", "node1;4", "node1=4", "node1*4", "4:node1", "node1\t4",
	} {
		_, err := parseLine(hydra, "-f hosts app", files{"hosts": text})
		if job.StatusOf(err) != job.StatusUsage || !strings.HasPrefix(err.Error(), "hosts:") {
			t.Errorf("host file %q: got %v", text, err)
		}
	}
	for _, line := range []string{"-host node1,4 app", "-hosts node1,4 app", "-hosts node1,2,node2,2 app"} {
		if _, err := parseLine(hydra, line, nil); err == nil || !strings.Contains(err.Error(), "host:") {
			t.Errorf("%s: got %v", line, err)
		}
	}
	// Addresses, a container's name, and a Cray's node numbers, which placement checks against the allocation.
	for _, list := range []string{"n1,10.0.0.4", "n1,4a", "n1,123456789012", "12,13", "n1,+n2"} {
		if _, err := parseLine(hydra, "-hosts "+list+" app", nil); err != nil {
			t.Errorf("%s: %v", list, err)
		}
	}
}

func TestHostLinesThatTheVendorsTolerate(t *testing.T) {
	n1, n2 := job.HostEntry{Name: "n1"}, job.HostEntry{Name: "n2", Slots: 2, Counted: true, Firm: true}
	for _, row := range []struct {
		dialect       job.Dialect
		options, text string
		want          []job.HostEntry
		warnings      int
	}{
		{o4, "", "n1 4\nn2 big slots=2 fast\n", []job.HostEntry{n1, n2}, 1},
		{o5, "", "rank 0=n1 slot=0\nrank 1=n1 slot=1\n", []job.HostEntry{{Name: "n1", Slots: 1, Counted: true}, {Name: "n1", Slots: 1, Counted: true}}, 0},
		{o4, "--host +n1", "n1\nn1\nn2 slots=2\n", []job.HostEntry{n2}, 0},
		{hydra, "", "n1:\nn2:2:mlx5_0\n", []job.HostEntry{n1, {Name: "n2", Slots: 2, Counted: true}}, 0},
	} {
		request, err := parseLine(row.dialect, "-hostfile hosts "+row.options+" app", files{"hosts": row.text})
		if err != nil {
			t.Errorf("%q: %v", row.text, err)
			continue
		}
		got := slices.Concat(request.Programs[0].Hosts.Entries, request.Layout.Hosts.Entries)
		if diff := cmp.Diff(row.want, got); diff != "" || len(request.Warnings) != row.warnings {
			t.Errorf("%q: warnings %q\n%s", row.text, request.Warnings, diff)
		}
	}
}

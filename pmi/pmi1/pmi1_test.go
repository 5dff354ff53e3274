package pmi1_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mpishim/job"
	"mpishim/pmi"
	"mpishim/pmi/pmi1"
	"mpishim/pmi/pmitest"
)

// talk sends requests as rank 0 of two, which are on different hosts, and returns the replies.
func talk(requests string) (string, *pmitest.Job, error) {
	j := pmitest.New(0, 1)
	var replies strings.Builder
	link := &pmi.Link{Rank: j.Rank(0, 0), Claim: func(id int) bool { return id == 0 }, Write: func(b []byte) { replies.Write(b) }}
	for data := []byte(requests); ; {
		length, err := pmi1.Serve(link, data)
		if j.Settle(); length == 0 || err != nil {
			return replies.String(), j, err
		}
		data = data[length:]
	}
}

const spawn = `mcmd=spawn
nprocs=2
execname=./worker
totspawns=2
spawnssofar=1
argcnt=2
arg1=a b
arg2=endcmd
preput_num=1
preput_key_0=PARENT_ROOT_PORT_NAME
preput_val_0=tag#0$a=b$
info_num=2
info_key_0=wdir
info_val_0=/a b
info_key_1=host
info_val_1=n2
endcmd
mcmd=spawn
nprocs=1
execname=other
totspawns=2
spawnssofar=2
argcnt=0
info_num=0
endcmd
`

var exchanges = [][2]string{
	{"cmd=init pmi_version=1 pmi_subversion=1\n", "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=1\n"},
	{"cmd=init pmi_version=1 pmi_subversion=9\n", "cmd=response_to_init rc=0 pmi_version=1 pmi_subversion=2\n"},
	{"cmd=init pmi_version=3 pmi_subversion=0\n", "cmd=response_to_init rc=1 pmi_version=1 pmi_subversion=1\n"},
	{"cmd=initack pmiid=0\n", "cmd=initack\ncmd=set size=2\ncmd=set rank=0\ncmd=set debug=0\n"},
	{"cmd=get_universe_size\ncmd=get_appnum\n", "cmd=universe_size rc=0 size=-1\ncmd=appnum rc=0 appnum=0\n"},
	{"cmd=put kvsname=w0 key=k value=a key=b  #$\ncmd=get kvsname=w0 key=k\n", "cmd=put_result rc=0\ncmd=get_result rc=0 value=a key=b  #$\n"},
	{"cmd=put value=v key=k kvsname=w0\ncmd=get key=k\n", "cmd=put_result rc=0\ncmd=get_result rc=0 value=v\n"},
	{"cmd=put kvsname=w0 key=k value=" + strings.Repeat("x", 1025) + "\n", "cmd=put_result rc=1 msg=value_too_long\n"},
	{"cmd=put kvsname=other key=k value=v\n", "cmd=put_result rc=1 msg=bad_kvsname_or_key\n"},
	{"cmd=get kvsname=w0 key=missing\n", "cmd=get_result rc=1 msg=not_found\n"},
	{"cmd=barrier_in\n", ""},
	{"cmd=barrier_in group=NODE:5\ncmd=barrier_in group=0:6\n", "cmd=barrier_out tag=5\ncmd=barrier_out tag=6\n"},
	{
		"cmd=publish_name service=a b port=c d\ncmd=publish_name service=a b port=e\ncmd=lookup_name service=a b\n",
		"cmd=publish_result rc=0\ncmd=publish_result rc=1 msg=already_published\ncmd=lookup_result rc=0 port=c d\n",
	},
	{"cmd=unpublish_name service=s\n", "cmd=unpublish_result rc=1 msg=not_found\n"},
	{"cmd=dance\n", "cmd=dance_result rc=1 msg=not_supported\n"},
	{"cmd=finalize", ""},
	{spawn, "cmd=spawn_result rc=0\n"},
	{spawn[:len(spawn)-1], ""},
	{strings.Replace(spawn, "./worker", "missing", 1), "cmd=spawn_result rc=1 msg=spawn_failed\n"},
	{strings.Replace(spawn, "nprocs=2", "nprocs=-2", 1), "cmd=spawn_result rc=1 msg=spawn_failed\n"},
}

func TestRequestsGetTheirReplies(t *testing.T) {
	for _, exchange := range exchanges {
		if got, _, err := talk(exchange[0]); got != exchange[1] || err != nil {
			t.Errorf("%q:\n got %q, %v\nwant %q", exchange[0], got, err, exchange[1])
		}
	}
}

func TestASpawnIsReadWhole(t *testing.T) {
	_, j, _ := talk(spawn)
	want := []job.Spawn{{
		Programs: []job.SpawnProgram{
			{Argv: []string{"./worker", "a b", "endcmd"}, Count: 2, Dir: "/a b", Hosts: "n2"},
			{Argv: []string{"other"}, Count: 1},
		},
		Preput: []job.KeyValue{{Key: "PARENT_ROOT_PORT_NAME", Value: "tag#0$a=b$"}},
	}}
	if diff := cmp.Diff(want, j.Spawns); diff != "" {
		t.Error(diff)
	}
}

func TestMalformedRequestsAreErrors(t *testing.T) {
	for _, request := range []string{
		"hello\n", "cmd=get key=\x00\n", "cmd=initack pmiid=9\n", "cmd=barrier_in group=0,2:1\n",
		strings.Repeat("x", 9<<20), "mcmd=spawn\n" + strings.Repeat("x", 3<<20),
	} {
		if _, _, err := talk(request); err == nil {
			t.Errorf("%.40q was accepted", request)
		}
	}
}

func FuzzServe(f *testing.F) {
	for _, exchange := range exchanges {
		f.Add(exchange[0])
	}
	f.Fuzz(func(t *testing.T, requests string) {
		replies, _, _ := talk(requests)
		for line := range strings.Lines(replies) {
			if !strings.HasPrefix(line, "cmd=") || !strings.HasSuffix(line, "\n") {
				t.Fatalf("the reply %q is malformed", line)
			}
		}
	})
}

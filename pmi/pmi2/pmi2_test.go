package pmi2

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"mpishim/job"
	"mpishim/pmi"
	"mpishim/pmi/pmitest"
)

func frame(bodies ...string) string {
	var framed string
	for _, body := range bodies {
		framed += fmt.Sprintf("%-6d%s", len(body), body)
	}
	return framed
}

// talk sends requests as the only rank of a job, and returns each reply.
func talk(requests string) (replies []string, j *pmitest.Job, err error) {
	j = pmitest.New(0)
	link := &pmi.Link{Rank: j.Rank(0, 0), Write: func(reply []byte) { replies = append(replies, string(reply)) }}
	for length := 1; length > 0 && err == nil; requests = requests[length:] {
		length, err = Serve(link, []byte(requests))
		j.Settle()
	}
	return replies, j, err
}

var exchanges = [][2]string{
	{
		frame("cmd=kvs-put;key=k;value=;;a;;;", "cmd=kvs-get;thrid=0x1;jobid=;key=k;"),
		frame("cmd=kvs-put-response;rc=0;", "cmd=kvs-get-response;thrid=0x1;rc=0;found=TRUE;value=;;a;;;"),
	},
	{"    18cmd=kvs-get;key=k;", frame("cmd=kvs-get-response;rc=0;found=FALSE;")},
	{frame("cmd=info-getjobattr;key=universeSize;"), frame("cmd=info-getjobattr-response;rc=0;found=TRUE;value=-1;")},
	{
		frame("cmd=info-getnodeattr;key=k;wait=TRUE;", "cmd=info-putnodeattr;key=k;value=v;"),
		frame("cmd=info-getnodeattr-response;rc=0;found=TRUE;value=v;", "cmd=info-putnodeattr-response;rc=0;"),
	},
	{frame("cmd=ring;ring-left=l;ring-right=r;"), frame("cmd=ring-response;rc=0;ring-count=0;ring-left=r;ring-right=l;")},
	{frame("cmd=job-connect;jobid=w7;"), frame("cmd=job-connect-response;rc=1;errmsg=no such job;")},
	{frame("cmd=dance;"), frame("cmd=dance-response;rc=1;errmsg=not supported;")},
	{"99    cmd=finalize;", ""},
}

func TestRequestsGetTheirReplies(t *testing.T) {
	for _, exchange := range exchanges {
		if got, _, err := talk(exchange[0]); strings.Join(got, "") != exchange[1] || err != nil {
			t.Errorf("%q:\n got %q, %v\nwant %q", exchange[0], got, err, exchange[1])
		}
	}
}

func TestAbortFindsItsCode(t *testing.T) {
	_, j, _ := talk(frame(
		"cmd=abort;isworld=TRUE;msg=out of cheese;", "cmd=abort;exitcode=4;",
		"cmd=abort;exitcode=-1;message=application called MPI_Abort(comm=0x84000002, 7) - process 1;",
	))
	if diff := cmp.Diff([]string{"abort 1 by 0: out of cheese", "abort 4 by 0: ", "abort 7 by 0: "}, j.Reports); diff != "" {
		t.Error(diff)
	}
}

const spawn = "cmd=spawn;ncmds=2;preputcount=1;ppkey0=k;ppval0=v;subcmd=a;maxprocs=2;argc=1;argv0=x;" +
	"infokeycount=1;infokey0=path;infoval0=/a:/b;subcmd=b;maxprocs=1;argc=0;"

func TestEachProgramOfASpawnKeepsItsOwnFields(t *testing.T) {
	_, j, _ := talk(frame(spawn))
	want := []job.Spawn{{
		Programs: []job.SpawnProgram{{Argv: []string{"a", "x"}, Count: 2, Path: []string{"/a", "/b"}}, {Argv: []string{"b"}, Count: 1}},
		Preput:   []job.KeyValue{{Key: "k", Value: "v"}},
	}}
	if diff := cmp.Diff(want, j.Spawns); diff != "" {
		t.Error(diff)
	}
}

func TestMalformedRequestsAreErrors(t *testing.T) {
	for _, request := range []string{"1x    c", "0     ", frame("key=k;"), frame("cmd=finalize")} {
		if _, _, err := talk(request); err == nil {
			t.Errorf("%q was accepted", request)
		}
	}
}

func FuzzServe(f *testing.F) {
	f.Add(frame(spawn))
	for _, exchange := range exchanges {
		f.Add(exchange[0])
	}
	f.Fuzz(func(t *testing.T, requests string) {
		replies, _, _ := talk(requests)
		for _, reply := range replies {
			if _, err := parse(reply[headerSize:]); err != nil || frame(reply[headerSize:]) != reply {
				t.Fatalf("the reply %q is malformed: %v", reply, err)
			}
		}
	})
}

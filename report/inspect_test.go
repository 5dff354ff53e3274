package report

import (
	"fmt"
	"strings"
	"testing"

	"mpishim/launcher/inspect"
)

func TestAThousandRanksFitAScreen(t *testing.T) {
	var ranks []inspect.Rank
	var stacks []inspect.Stack
	for number := range 1000 {
		host := fmt.Sprint("n", number/100)
		ranks = append(ranks, inspect.Rank{
			Rank: number, Host: host, State: []string{"running", "sleeping"}[number%2], PID: 5000 + number%100, Program: "app",
			CPU: 90 + number%10, Memory: int64(400+number%7) << 20, Binding: fmt.Sprint(number % 100), Initialized: true,
		})
		frames := []inspect.Frame{{Function: fmt.Sprint("poll", number)}, {Function: "PMPI_Allreduce"}, {Function: "solve", Source: "a.c:9"}}
		if number == 17 {
			ranks[number].Memory, frames = 4<<30, []inspect.Frame{{Function: "refine"}, {Function: "solve", Source: "a.c:7"}}
		}
		frames = append(frames, inspect.Frame{Function: "main"}, inspect.Frame{Function: "__libc_start_main"}, inspect.Frame{Function: "_start"})
		stacks = append(stacks, inspect.Stack{Ranks: []int{number}, Hosts: []string{host}, Frames: frames})
	}
	const want = `
  RANKS        HOSTS   PID        PROGRAM  STATE    CPU     MEMORY       BINDING  MPI_INIT
* 17           n0      5017       app      running  97%     4096 MiB     17       yes
  0-16,18-999  n[0-9]  5000-5099  app      running  90-99%  400-406 MiB  1 each   yes
ranks 0-999 on n[0-9]
  main
  rank 17 on n0
    solve at a.c:7
    refine
  ranks 0-16,18-999 on n[0-9]
    solve at a.c:9
    MPI_Allreduce
`
	if got := rankTable(ranks) + stackTree(stacks); got != strings.TrimPrefix(want, "\n") {
		t.Errorf("got\n%s", got)
	}
}

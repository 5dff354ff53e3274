package stacks

import (
	"fmt"
	"testing"

	"mpishim/internal/machine"
)

func TestParse(t *testing.T) {
	for printed, want := range map[string]string{
		"TID 7:\n#0  0x00007f3a poll@GLIBC_2.2.5\n#1  0x00007f3b\n#2  0x000055aa main\n    /src/a.c:9:3\nTID 8:\n#0  0x1 other\n": "[{poll } {?? } {main a.c:9}]",
		"[Switching to thread 1]\n#0  0x7f3a in poll () from /lib/libc.so.6\n" +
			"#0  0x7f3a in poll () from /lib/libc.so.6\n#1  wait_here (n=1) at a.c:3\n#2  0x55aa in main ()\n": "[{poll } {wait_here a.c:3} {main }]",
		"Backtrace for this error:\n#0  0x7f in ???\n#1  0x55 in solve_\n\tat /src/a.f90:12\n": "[{?? } {solve_ a.f90:12}]",
		"ptrace: Operation not permitted.\nNo stack.\n":                                        "[]",
	} {
		if got := fmt.Sprint(parse(printed)); got != want {
			t.Errorf("parse(%q) = %s, want %s", printed, got, want)
		}
	}
}

func TestFunctionsGetTheirShortNames(t *testing.T) {
	for full, want := range map[string]string{
		"mesh::Grid<double>::fill(std::map<int, double> const&) const":                  "mesh::Grid<double>::fill",
		"void run<void (*)(int), std::vector<int, std::allocator<int> > >(int)":         "run<...>",
		"void (anonymous namespace)::step<3>(int) [clone .cold]":                        "(anonymous namespace)::step<3>",
		"solve(int)::{lambda(int)#1}::operator()(int) const":                            "solve::{lambda(int)#1}::operator()",
		"operator<<(std::ostream&, Cell const&)":                                        "operator<<",
		"Cell::operator->() const":                                                      "Cell::operator->",
		"operator new[](unsigned long)":                                                 "operator new[]",
		"operator_split<2>(int)":                                                        "operator_split<2>",
		"mesh::Grid<double>::fill (this=0x7ffc, m=std::map with 0 elements) at a.cpp:3": "mesh::Grid<double>::fill",
		"__solver_MOD_relax":                                                            "solver::relax",
		"broken<(":                                                                      "broken<(",
	} {
		if got := shortName(full); got != want {
			t.Errorf("%s gave %s, want %s", full, got, want)
		}
	}
}

func TestABacktraceLosesItsHandlersFrames(t *testing.T) {
	for printed, want := range map[string]string{
		"[n1:7] [ 0] /lib/libc.so.6(+0x3c050)[0x7f01]\n[n1:7] [ 1] ./app(+0x11)[0x5511]\n[n1:7] [ 2] ./app(main+0x2)[0x5522]\n": "[{./app  17 21777} {./app main 2 21794}]",
		" 0  /lib/libucs.so.0(ucs_handle_error+0x1) [0x7f]\n 1  /lib/libc.so.6(+0x3) [0x7f]\n 2  ./app() [0x40]\n":              "[{./app  0 64}]",
		" 0  ./app[0x40]\n 1  /lib/libc.so.6(+0x3) [0x7]\n 2  /lib/libc.so.6(__libc_start_main+0x1) [0x8]\n":                    "[{./app  0 64} {/lib/libc.so.6  3 7} {/lib/libc.so.6 __libc_start_main 1 8}]",
	} {
		if got := fmt.Sprint(printedCalls(printed)); got != want {
			t.Errorf("%q gave %s, want %s", printed, got, want)
		}
	}
}

func TestGfortransBacktraceNamesNoLineOfTheCLibrary(t *testing.T) {
	const start = "#8  0x7f in __libc_start_call_main\n\tat ../sysdeps/nptl/libc_start_call_main.h:58\n#9  0x55 in ???\n"
	for printed, want := range map[string]string{
		"#0  0x55 in ???\n" + start: "[{?? }]",
		"#0  0x7f in raise\n\tat ../sysdeps/posix/raise.c:26\n#1  0x7f in abort\n\tat /usr/src/debug/glibc/abort.c:79\n" +
			"#2  0x55 in solve_\n\tat /src/a.f90:12\n" + start: "[{raise } {abort } {solve_ a.f90:12}]",
	} {
		if got := fmt.Sprint(FromBacktrace(machine.System{}, printed)); got != want {
			t.Errorf("%q gave %s, want %s", printed, got, want)
		}
	}
}

func TestCorePatterns(t *testing.T) {
	for pattern, want := range map[string]string{"core": `/w\[1]/core`, "/cores/%e.%p.%t": "/cores/*.7.*", "core%": `/w\[1]/core`} {
		if got := (Dump{PID: 7, Dir: "/w[1]"}).glob(pattern); got != want {
			t.Errorf("%s gave %s, want %s", pattern, got, want)
		}
	}
}

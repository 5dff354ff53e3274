package test

import (
	"flag"
	"runtime"
	"strconv"
	"testing"
)

// Scenarios wait much of their time. One for each core would take a small machine past go test's ten minutes.
const leastParallel = 8

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", strconv.Itoa(max(leastParallel, runtime.GOMAXPROCS(0)))) // the command line, read later, wins
	m.Run()
}

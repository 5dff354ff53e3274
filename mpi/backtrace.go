package mpi

import (
	"bytes"
	"strings"
)

// BacktraceStart finds where a library's handler for a fatal signal begins to print the stack, or returns -1.
func BacktraceStart(stderr []byte) int {
	for _, opening := range []string{
		"*** Process received signal ***", // Open MPI
		"==== backtrace (tid:",            // UCX, under any MPI
		"Backtrace for this error:",       // gfortran's runtime
		"Program aborted. Backtrace:",     // the same, for "call abort"
	} {
		if start := bytes.Index(stderr, []byte(opening)); start >= 0 {
			return start
		}
	}
	return -1
}

// CallOf gives the name by which a program knows a function of the MPI interface, in C or Fortran, or else "".
func CallOf(function string) string {
	if upper := strings.ToUpper(function); strings.HasPrefix(upper, "PMPI_") {
		return function[1:]
	} else if strings.HasPrefix(upper, "MPI_") {
		return function
	}
	return ""
}

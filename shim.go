// The runtime would otherwise start a goroutine, and wake, to follow changes in the CPU limit.
//go:debug updatemaxprocs=0

// Mpishim starts the programs of any MPI under any scheduler. Linked as mpirun or mpiexec it takes
// the vendors' command lines; under its own name it has subcommands.
package main

import (
	"os"

	"mpishim/commands"
)

func main() {
	os.Exit(commands.Main(os.Args))
}

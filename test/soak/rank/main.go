// Rank is test/programs/faulty.c for our own PMI client, which starts far faster than an MPI library.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"mpishim/pmi/client"
)

func main() {
	number, err := strconv.Atoi(os.Args[2])
	check(err)
	peers, err := client.Dial(os.Environ())
	check(err)
	check(peers.Put("card"+strconv.Itoa(peers.Rank()), "here"))
	check(peers.Barrier())
	_, err = peers.Get("card" + strconv.Itoa((peers.Rank()+1)%peers.Size()))
	check(err)
	fmt.Println("ready")
	switch os.Args[1] {
	case "finish":
		fmt.Print(strings.Repeat("line\n", number))
		check(peers.Finalize())
		return
	case "exit":
		os.Exit(number)
	case "abort":
		check(peers.Abort(number))
	case "die":
		check(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	case "flood":
		for {
			fmt.Print(strings.Repeat("line\n", number))
		}
	}
	time.Sleep(time.Hour)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

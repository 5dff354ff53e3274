// Stranger plays another user of the test cluster, at the ports of a test's own job.
//
//	stranger knock ADDRESS [FILE...]    send garbage, then each file, and count the answers' bytes;
//	                                    then hold idle connections until killed
//	stranger tap FROM TO FILE           pass connections on, and record them in FILE.up and FILE.down
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"runtime"
	"time"
)

const idleConnections = 1200

func main() {
	switch args := os.Args[1:]; {
	case len(args) >= 2 && args[0] == "knock":
		knock(args[1], args[2:])
	case len(args) == 4 && args[0] == "tap":
		tap(args[1], args[2], args[3])
	default:
		log.Fatal("usage: stranger knock ADDRESS [FILE...] | tap FROM TO FILE")
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func knock(address string, files []string) {
	sayings := [][]byte{bytes.Repeat([]byte("\xff\x00garbage\n"), 1000)}
	for _, file := range files {
		sayings = append(sayings, must(os.ReadFile(file)))
	}
	for _, saying := range sayings {
		conn := must(net.Dial("tcp", address))
		_ = conn.SetDeadline(time.Now().Add(15 * time.Second))
		_, _ = conn.Write(saying) // it may have hung up already
		answer, err := io.ReadAll(conn)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			log.Fatal("the connection was kept open")
		}
		fmt.Printf("heard %d bytes\n", len(answer))
	}
	var held []net.Conn
	for number := range idleConnections {
		held = append(held, must(net.Dial("tcp", address)))
		_, _ = held[number].Write(make([]byte, number%2))
	}
	fmt.Println("holding")
	time.Sleep(time.Hour)
	runtime.KeepAlive(held)
}

func tap(from, to, file string) {
	listener := must(net.Listen("tcp", from))
	up, down := must(os.Create(file+".up")), must(os.Create(file+".down"))
	fmt.Println("listening")
	for {
		caller := must(listener.Accept())
		answerer := must(net.Dial("tcp", to))
		go pass(caller, answerer, up)
		go pass(answerer, caller, down)
	}
}

func pass(from, to net.Conn, record io.Writer) {
	_, _ = io.Copy(io.MultiWriter(record, to), from) // either end may hang up
	_ = to.Close()
}

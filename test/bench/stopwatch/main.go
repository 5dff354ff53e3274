// Stopwatch holds the race that a JSON file describes, and prints the results as JSON. It is a program
// of its own so that it can run on a host of the test cluster, where entering the host is not timed.
package main

import (
	"encoding/json"
	"log"
	"os"

	"mpishim/test/bench/race"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: stopwatch RACE.json")
	}
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var r race.Race
	if err := json.Unmarshal(text, &r); err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(r.Hold()); err != nil {
		log.Fatal(err)
	}
}

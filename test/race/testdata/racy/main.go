// Racy has a data race, which the detector must report.
package main

func main() {
	count, done := 0, make(chan bool)
	go func() { count++; done <- true }()
	count++
	<-done
}

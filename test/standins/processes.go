package main

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"mpishim/job"
)

// runAll runs commands side by side, passes signals on, and returns the highest status, or -1 if one cannot
// start. With abort, a failure ends the rest.
func runAll(commands []*exec.Cmd, abort bool) int {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	statuses := make(chan int)
	for _, cmd := range commands {
		if cmd.Start() != nil {
			return -1
		}
		go func() {
			code, killer := waitFor(cmd)
			if killer != 0 {
				code = job.StatusSignal + int(killer)
			}
			statuses <- code
		}()
	}
	signalAll := func(number os.Signal) {
		for _, cmd := range commands {
			_ = cmd.Process.Signal(number) // it may have ended
		}
	}
	highest := 0
	for running := len(commands); running > 0; {
		select {
		case status := <-statuses:
			if highest, running = max(highest, status), running-1; abort && status != 0 {
				signalAll(syscall.SIGTERM)
			}
		case received := <-signals:
			signalAll(received)
		}
	}
	return highest
}

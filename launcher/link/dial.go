package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"
)

// A listener hangs up on strangers, but in a crowd of them also on a caller that is slow to speak.
const (
	maxAttempts = 4
	redialPause = 10 * time.Millisecond
)

// pauseLimit is how long a caller waits for a listener whose host has taken the call. That one may
// only be stopped.
const pauseLimit = 15 * time.Minute

// keepAlive has the kernel give up an idle connection after some 15 minutes, as it does a busy one.
// Go's default is two and a half.
func keepAlive() net.KeepAliveConfig {
	return net.KeepAliveConfig{Enable: true, Idle: time.Minute, Interval: time.Minute, Count: 15}
}

// Dial tries all addresses at once, and keeps the first at which the secret is known. The limit is
// for a host to take the call.
func Dial(secret Secret, addresses []string, limit time.Duration) (*Link, error) {
	if secret == "" {
		return nil, errors.New("cannot call back without the job's secret")
	}
	ctx, cancel := context.WithTimeout(context.Background(), pauseLimit)
	defer cancel()
	var (
		mu       sync.Mutex
		winner   io.ReadWriteCloser
		failures []error
		attempts sync.WaitGroup
	)
	dialer := &net.Dialer{Timeout: limit, KeepAliveConfig: keepAlive()}
	for _, address := range withoutOwn(addresses) {
		attempts.Go(func() {
			conn, err := persist(ctx, dialer, secret, address)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err != nil:
				failures = append(failures, err)
			case winner != nil:
				_ = conn.Close()
			default:
				winner = conn
				cancel()
			}
		})
	}
	attempts.Wait()
	if winner == nil {
		return nil, fmt.Errorf("cannot call back: %w", errors.Join(failures...))
	}
	return New(winner), nil
}

// withoutOwn drops the addresses that this host has too, as all hosts have docker0's, unless none is
// left. Any user here could take such a call, pass it on, and later cut the link.
func withoutOwn(addresses []string) []string {
	if len(addresses) < 2 {
		return addresses
	}
	own, _ := ownAddresses("")
	others := slices.DeleteFunc(slices.Clone(addresses), func(address string) bool {
		host, _, _ := net.SplitHostPort(address)
		return slices.Contains(own, host)
	})
	if len(others) == 0 {
		return addresses
	}
	return others
}

func persist(ctx context.Context, dialer *net.Dialer, secret Secret, address string) (io.ReadWriteCloser, error) {
	for number := 1; ; number++ {
		conn, err := dialer.DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		sealed, err := secret.call(conn)
		if !stop() {
			err = ctx.Err()
		}
		if err == nil {
			return sealed, nil
		}
		_ = conn.Close()
		if hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE); hungUp {
			if err = errStranger; number < maxAttempts {
				select {
				case <-ctx.Done():
				case <-time.After(redialPause):
				}
				continue
			}
		}
		return nil, fmt.Errorf("%s: %w", address, err)
	}
}

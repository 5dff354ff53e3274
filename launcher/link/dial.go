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

// Dial tries all addresses at once, and keeps the first at which the secret is known.
func Dial(secret Secret, addresses []string, limit time.Duration) (*Link, error) {
	if secret == "" {
		return nil, errors.New("cannot call back without the job's secret")
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	var (
		mu       sync.Mutex
		winner   io.ReadWriteCloser
		failures []error
		attempts sync.WaitGroup
	)
	for _, address := range withoutOwn(addresses) {
		attempts.Go(func() {
			conn, confirm, err := persist(ctx, secret, address)
			mu.Lock()
			defer mu.Unlock()
			if err == nil && winner == nil {
				if winner, err = confirm(); err == nil {
					cancel()
					return
				}
			}
			if conn != nil {
				_ = conn.Close()
			}
			failures = append(failures, err)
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

func persist(ctx context.Context, secret Secret, address string) (net.Conn, func() (io.ReadWriteCloser, error), error) {
	for number := 1; ; number++ {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, nil, err
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		confirm, err := secret.challenge(conn)
		if !stop() {
			err = ctx.Err()
		}
		if err == nil {
			return conn, confirm, nil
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
		return nil, nil, fmt.Errorf("%s: %w", address, err)
	}
}

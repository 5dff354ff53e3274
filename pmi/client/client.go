// Package client is a small PMI-1 client: enough for a program to meet its peers with no MPI library.
package client

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"mpishim/job"
)

// A Client is one rank's connection to its launcher.
type Client struct {
	conn       io.ReadWriteCloser
	replies    *bufio.Reader
	rank, size int
	space      string
}

// Dial connects through the descriptor that PMI_FD names.
func Dial(env job.Env) (*Client, error) {
	fd, err := strconv.ParseUint(env.Get("PMI_FD"), 10, 31)
	if err != nil {
		return nil, errors.New("PMI_FD is not set: start this program with mpirun")
	}
	return Open(os.NewFile(uintptr(fd), "PMI_FD"), env)
}

// Open takes over a connection, as the rank that PMI_RANK and PMI_SIZE describe.
func Open(conn io.ReadWriteCloser, env job.Env) (*Client, error) {
	rank, rankErr := strconv.Atoi(env.Get("PMI_RANK"))
	size, sizeErr := strconv.Atoi(env.Get("PMI_SIZE"))
	if rankErr != nil || sizeErr != nil {
		return nil, errors.Join(errors.New("PMI_RANK and PMI_SIZE are not numbers"), conn.Close())
	}
	c := &Client{conn: conn, replies: bufio.NewReader(conn), rank: rank, size: size}
	_, err := c.ask("init pmi_version=1 pmi_subversion=1", "")
	if err == nil {
		c.space, err = c.ask("get_my_kvsname", "kvsname")
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return c, nil
}

// Rank returns this process's number, from 0.
func (c *Client) Rank() int { return c.rank }

// Size returns the number of ranks.
func (c *Client) Size() int { return c.size }

// Put stores a value that every rank can get after the next Barrier.
func (c *Client) Put(key, value string) error {
	if strings.ContainsAny(key, " =\n") || strings.Contains(value, "\n") {
		return fmt.Errorf("PMI-1 cannot carry the key %q with the value %q", key, value)
	}
	_, err := c.ask("put kvsname="+c.space+" key="+key+" value="+value, "")
	return err
}

// Barrier returns once every rank has called it.
func (c *Client) Barrier() error {
	_, err := c.ask("barrier_in", "")
	return err
}

// Get returns the value that some rank put before the last Barrier.
func (c *Client) Get(key string) (string, error) {
	return c.ask("get kvsname="+c.space+" key="+key, "value")
}

// Abort asks the launcher to end the job with the given exit status.
func (c *Client) Abort(status int) error {
	_, err := fmt.Fprintf(c.conn, "cmd=abort exitcode=%d\n", status)
	return err
}

// Finalize says that this rank is done, and closes the connection.
func (c *Client) Finalize() error {
	_, err := c.ask("finalize", "")
	return errors.Join(err, c.conn.Close())
}

// ask sends a request and returns the named field of the reply, which must be its last.
func (c *Client) ask(request, field string) (string, error) {
	if _, err := io.WriteString(c.conn, "cmd="+request+"\n"); err != nil {
		return "", fmt.Errorf("PMI request %q: %w", request, err)
	}
	reply, err := c.replies.ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("PMI request %q: %w", request, err)
	}
	reply = strings.TrimSuffix(reply, "\n")
	head, value, _ := strings.Cut(reply, " "+field+"=")
	if _, code, has := strings.Cut(head, " rc="); has && !strings.HasPrefix(code, "0") {
		return "", fmt.Errorf("PMI request %q: the launcher answered %q", request, reply)
	}
	return value, nil
}

package scale

import (
	"io"
	"sync/atomic"
)

// Counted counts the bytes that cross a connection.
type Counted struct {
	io.ReadWriteCloser
	In, Out atomic.Int64
}

func (c *Counted) Read(buffer []byte) (int, error) {
	count, err := c.ReadWriteCloser.Read(buffer)
	c.In.Add(int64(count))
	return count, err
}

func (c *Counted) Write(data []byte) (int, error) {
	count, err := c.ReadWriteCloser.Write(data)
	c.Out.Add(int64(count))
	return count, err
}

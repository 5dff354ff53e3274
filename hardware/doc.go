// Package hardware reads a host's CPUs, GPUs, network devices and limits from sys/, proc/ and dev/.
package hardware

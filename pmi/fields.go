package pmi

import (
	"strconv"

	"mpishim/job"
)

// Fields are the key=value pairs of a PMI-1 or PMI-2 message.
type Fields map[string]string

// Int returns a field as a number, or the fallback when it is missing or no number.
func (f Fields) Int(key string, fallback int) int {
	number, err := strconv.Atoi(f[key])
	if err != nil {
		return fallback
	}
	return number
}

// Series returns the values of the fields PREFIXn, for n from first on, until one is missing.
func (f Fields) Series(prefix string, first int) []string {
	var values []string
	for {
		value, found := f[prefix+strconv.Itoa(first+len(values))]
		if !found {
			return values
		}
		values = append(values, value)
	}
}

// Pairs joins two series that count from 0: one of keys and one of values.
func (f Fields) Pairs(keyPrefix, valuePrefix string) []job.KeyValue {
	var pairs []job.KeyValue
	for i, key := range f.Series(keyPrefix, 0) {
		pairs = append(pairs, job.KeyValue{Key: key, Value: f[valuePrefix+strconv.Itoa(i)]})
	}
	return pairs
}

package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

func meansOff(value string) bool {
	return slices.Contains([]string{"", "off", "0", "no", "false", "none"}, strings.ToLower(strings.TrimSpace(value)))
}

func meansOn(value string) bool {
	return slices.Contains([]string{"on", "1", "yes", "true"}, strings.ToLower(strings.TrimSpace(value)))
}

// Each function below makes the reader of one kind of setting.

func text(into *string) func(string) error {
	return func(value string) error {
		*into = value
		return nil
	}
}

// word takes a name that the stage which uses it checks. "auto" asks for the default.
func word(into *string) func(string) error {
	return func(value string) error {
		if *into = strings.ToLower(strings.TrimSpace(value)); *into == "auto" {
			*into = ""
		}
		return nil
	}
}

func oneOf[T ~string](into *T, choices []string) func(string) error {
	return func(value string) error {
		var chosen string
		_ = word(&chosen)(value)
		if *into = T(chosen); chosen != "" && !slices.Contains(choices, chosen) {
			return fmt.Errorf("%q is not one of %s", value, strings.Join(choices, ", "))
		}
		return nil
	}
}

func onOrOff(into *bool) func(string) error {
	return func(value string) error {
		if *into = meansOn(value); !*into && !meansOff(value) {
			return fmt.Errorf("%q is not on or off", value)
		}
		return nil
	}
}

func count(into *int, least int) func(string) error {
	return func(value string) (err error) {
		if *into, err = strconv.Atoi(strings.TrimSpace(value)); err != nil || *into < least {
			return fmt.Errorf("%q is not a whole number of %d or more", value, least)
		}
		return nil
	}
}

// duration takes Go's form, or bare seconds as the vendors' options do.
func duration(into *time.Duration, least time.Duration) func(string) error {
	return func(value string) error {
		spelling := strings.ToLower(strings.ReplaceAll(value, " ", ""))
		if _, err := strconv.ParseFloat(spelling, 64); err == nil {
			spelling += "s"
		}
		parsed, err := time.ParseDuration(spelling)
		if *into = parsed; err != nil || parsed < least {
			return fmt.Errorf("%q is not a time of %s or more, such as 30 (seconds), 500ms or 2m", value, least)
		}
		return nil
	}
}

// IsSyslog reports whether a value of the setting "job-log" names syslog.
func IsSyslog(target string) bool {
	name, _, _ := strings.Cut(target, ":")
	return strings.EqualFold(strings.TrimSpace(name), "syslog")
}

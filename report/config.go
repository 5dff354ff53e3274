package report

import (
	"cmp"

	"mpishim/config"
	"mpishim/dialect"
	"mpishim/job"
	"mpishim/rules"
)

type settingInForce struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	From  string `json:"from"`
}

func inForce(settings *config.Settings) (rows []settingInForce) {
	for _, row := range config.Table() {
		given := settings.Given(row.Name)
		rows = append(rows, settingInForce{row.Name, cmp.Or(given.Value, row.Default), cmp.Or(given.Origin, "default")})
	}
	return rows
}

// Settings is the table of each setting's value and origin.
func Settings(settings *config.Settings) string {
	rows := [][]string{{"SETTING", "VALUE", "FROM"}}
	for _, row := range inForce(settings) {
		rows = append(rows, []string{row.Name, cmp.Or(row.Value, "-"), row.From})
	}
	return columns(rows)
}

// Config is Settings and the files that were looked for.
func Config(settings *config.Settings, asJSON bool) string {
	if asJSON {
		return string(indentedJSON(struct {
			Settings []settingInForce `json:"settings"`
			Files    []config.File    `json:"files"`
		}{inForce(settings), settings.Files}))
	}
	rows := [][]string{{"FILE", "STATE"}}
	for _, file := range settings.Files {
		state := "absent"
		if file.Exists {
			state = "read"
		}
		rows = append(rows, []string{file.Path, state})
	}
	return Settings(settings) + "\n" + columns(rows)
}

// Rules lists the rules and signatures, and where each came from.
func Rules(set *rules.Set, asJSON bool) string {
	if asJSON {
		return string(indentedJSON(set.List()))
	}
	rows := [][]string{{"ID", "FROM", "EFFECT", "SOURCE"}}
	for _, item := range set.List() {
		if item.Disabled {
			item.Effect = "switched off"
		}
		rows = append(rows, []string{item.ID, item.Origin, item.Effect, item.Source})
	}
	return columns(rows)
}

// Help is the text of --help.
func (c *Console) Help(d job.Dialect) string {
	var rows [][]string
	for _, row := range config.Table() {
		rows = append(rows, []string{"  --shim-" + row.Name + " " + row.Value, withReason(row.Meaning(), row.Default)})
	}
	return dialect.Help(d, c.Name) + "\nSettings, also read from MPISHIM_NAME and from ~/.config/mpishim/config.toml:\n" + columns(rows)
}

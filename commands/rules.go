package commands

// rulesCommand prints the rules and signatures, and where each came from.
func (a *app) rulesCommand(asJSON bool) error {
	s, err := loadSettings(a.sys, nil)
	if err != nil {
		return err
	}
	set, err := s.loadRules(a.sys)
	if err != nil {
		return err
	}
	if asJSON {
		return a.print(string(indentedJSON(set.List())))
	}
	rows := [][]string{{"ID", "FROM", "EFFECT", "SOURCE"}}
	for _, item := range set.List() {
		if item.Disabled {
			item.Effect = "switched off"
		}
		rows = append(rows, []string{item.ID, item.Origin, item.Effect, item.Source})
	}
	return a.print(columns(rows))
}

package dialect

import (
	"cmp"
	"strings"

	"mpishim/job"
)

// An olderParam is a parameter of Open MPI 4 that a newer one has replaced.
type olderParam struct {
	name string
	// means is the newer one's value, where "*" stands for the older one's. Without a "*" it is a switch.
	means string
}

var olderMappings = []olderParam{
	{"rmaps_base_schedule_policy", "*"},
	{"rmaps_base_bynode", "node"},
	{"rmaps_base_byslot", "slot"},
	{"rmaps_base_bycore", "core"},
	{"rmaps_base_pernode", "ppr:1:node"},
	{"rmaps_ppr_pernode", "ppr:1:node"},
	{"rmaps_base_n_pernode", "ppr:*:node"},
	{"rmaps_ppr_n_pernode", "ppr:*:node"},
	{"rmaps_base_n_persocket", "ppr:*:socket"},
	{"rmaps_ppr_n_persocket", "ppr:*:socket"},
	{"rmaps_base_pattern", "ppr:*"},
	{"rmaps_ppr_pattern", "ppr:*"},
}

var olderBindings = []olderParam{{"hwloc_base_bind_to_core", "core"}, {"hwloc_base_bind_to_socket", "socket"}}

// olderParam returns the newer spelling of the first of params that is set.
func (p *parser) olderParam(params ...olderParam) spelling {
	for _, older := range params {
		param := p.param(older.name, "")
		if isOn(param) || strings.Contains(older.means, "*") && param.value != "" {
			return spelling{strings.Replace(older.means, "*", param.value, 1), param.source}
		}
	}
	return spelling{}
}

// takeMappingParams fills in, from parameters and variables, what no flag has chosen.
func (p *parser) takeMappingParams() error {
	m := &p.mapping
	standing := cmp.Or(p.olderParam(olderMappings...), p.param("rmaps_base_mapping_policy", "rmaps_default_mapping_policy mapby map_by"))
	if p.param("rmaps", "rmaps").value == "seq" {
		standing = spelling{"seq", "MCA parameter rmaps=seq"}
	}
	if m.mapBy.value == "" && (m.perObject == 0 || strings.HasPrefix(standing.value, ":")) {
		m.mapBy = standing
	} else if strings.Contains(strings.ToLower(standing.value), ":oversubscribe") {
		m.standingOversubscribe = true
	}
	m.rankBy = cmp.Or(m.rankBy, p.param("rmaps_base_ranking_policy", "rmaps_default_ranking_policy rankby rank_by"))
	m.bindTo = cmp.Or(m.bindTo, p.olderParam(olderBindings...), p.param("hwloc_base_binding_policy", "hwloc_default_binding_policy bindto bind_to"))
	m.rankFile = cmp.Or(m.rankFile, p.param("orte_rankfile", "").value, p.param("rmaps_rank_file_path", "").value)
	if p.dialect == job.DialectHydra {
		m.mapBy, m.bindTo = cmp.Or(m.mapBy, p.variable("HYDRA_MAPPING")), cmp.Or(m.bindTo, p.variable("HYDRA_BINDING"))
		m.memory = cmp.Or(m.memory, p.variable("HYDRA_MEMBIND"))
	}
	return cmp.Or(p.takeCPUParams(), p.takeSwitchParams(), p.takeDefaultSlots())
}

func (p *parser) takeCPUParams() error {
	policy := &p.request.Layout.Policy
	set := cmp.Or(p.param("hwloc_base_cpu_list", "hwloc_default_cpu_list"), p.param("hwloc_base_cpu_set", ""), p.param("hwloc_base_slot_list", ""))
	if set.value != "" && policy.CPUSet == nil {
		if err := p.setCPUSet([]string{set.value}); err != nil {
			return set.fault(err)
		}
	}
	count := cmp.Or(p.param("rmaps_base_cpus_per_proc", ""), p.param("rmaps_base_cpus_per_rank", ""))
	if count.value != "" && count.value != "0" && policy.CPUsPerRank == 0 {
		if err := p.setCPUsPerRank([]string{count.value}); err != nil {
			return count.fault(err)
		}
	}
	return nil
}

func (p *parser) takeSwitchParams() error {
	layout := &p.request.Layout
	var forbidden bool
	for _, row := range []struct {
		name4, name5 string
		field        *bool
	}{
		{"rmaps_base_oversubscribe", "", &p.mapping.standingOversubscribe},
		{"rmaps_base_no_oversubscribe", "", &forbidden},
		{"rmaps_base_no_schedule_local", "", &layout.NoLocal},
		{"hwloc_base_use_hwthreads_as_cpus", "hwloc_use_hwthreads_as_cpus", &layout.Policy.CountThreads},
		{"hwloc_base_report_bindings", "", &p.request.ReportBindings},
		{"rmaps_base_display_map rmaps_base_display_devel_map rmaps_base_display_diffable_map", "", &p.request.DisplayMap},
		{"orte_display_alloc orte_display_devel_alloc ras_base_display_alloc ras_base_display_devel_alloc", "", &p.request.DisplayMap},
		{"iof_base_redirect_app_stderr_to_stdout", "", &p.request.Output.MergeStderr},
	} {
		on, err := p.switchParam(row.name4, row.name5, false)
		if err != nil {
			return err
		}
		*row.field = *row.field || on
	}
	allowed := layout.Oversubscribe || strings.Contains(strings.ToLower(p.mapping.mapBy.value), ":oversubscribe")
	layout.NoOversubscribe = layout.NoOversubscribe || forbidden && !allowed
	return nil
}

// takeDefaultSlots reads a number, or the name of an object in the plural.
func (p *parser) takeDefaultSlots() (err error) {
	param, layout := p.param("orte_set_default_slots", "prte_set_default_slots"), &p.request.Layout
	switch level, isObject := parseLevel(strings.TrimSuffix(strings.ToLower(param.value), "s")); {
	case param.value == "" || level == job.LevelCore:
	case isObject:
		layout.DefaultSlotsOf = level
	default:
		if layout.DefaultSlots, err = parseCount(param.value, 1); err != nil {
			return param.fault(unsupportedf("write a number, cores, hwthreads, numas or sockets"))
		}
	}
	return nil
}

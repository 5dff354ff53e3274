#%Module1.0
# Made by "mpishim module --tcl". Save it as mpishim or mpishim/VERSION on MODULEPATH.

# Environment Modules has no priorities, so an MPI module that is loaded later would put its own mpirun first. While
# this module is loaded, MODULES_SITECONFIG names this file, and each module command reads it as a hook.
if {![info exists ModulesCurrentModulefile]} {
    proc mpishimStaysFirst {args} {
        if {![info exists ::g_stateEnvVars(PATH)] || ![info exists ::env(__MPISHIM_LINKS)]} return
        set links $::env(__MPISHIM_LINKS)
        set folders [split $::env(PATH) :]
        if {$links in $folders} {
            set ::env(PATH) [join [linsert [lsearch -all -inline -not -exact $folders $links] 0 $links] :]
        }
    }
    catch {trace add execution renderSettings enter mpishimStaysFirst}
    if {[info exists ::env(__MPISHIM_SITECONFIG)] && [file readable $::env(__MPISHIM_SITECONFIG)]} {
        source $::env(__MPISHIM_SITECONFIG)
    }
    return
}

set prefix @PREFIX@
set links @LINKS@
set version @VERSION@

proc ModulesHelp {} {
    puts stderr "Makes mpirun and mpiexec mpishim's, whichever MPI module is loaded before or after. See: man mpishim"
}
module-whatis "mpishim $version: one mpirun for any MPI and any scheduler"
conflict mpishim

proc valueOf {name} {
    if {[info exists ::env($name)]} {return $::env($name)}
}

set lmod [info exists env(LMOD_VERSION_MAJOR)]
if {$lmod} {
    prepend-path PATH $links 1000
} else {
    prepend-path PATH $links
    setenv __MPISHIM_LINKS $links

    # A hook that was there before still runs, and comes back when this module is unloaded.
    set earlier [valueOf __MPISHIM_SITECONFIG]
    if {[module-info mode load] && [valueOf MODULES_SITECONFIG] ne $ModulesCurrentModulefile} {
        set earlier [valueOf MODULES_SITECONFIG]
    }
    setenv MODULES_SITECONFIG $ModulesCurrentModulefile
    if {$earlier ne ""} {
        setenv __MPISHIM_SITECONFIG $earlier
        if {[module-info mode remove]} {unsetenv MODULES_SITECONFIG $earlier}
    }

    # The hook comes too late for the rest of this command, as in "module load mpishim openmpi".
    if {[module-info mode load]} {
        switch -- [module-info shelltype] {
            sh {puts stdout {case "$PATH" in "${__MPISHIM_LINKS-}":*) ;; *) PATH="${__MPISHIM_LINKS:+$__MPISHIM_LINKS:}$PATH" ;; esac;}}
            csh {puts stdout {if ( "$path[1]" != "$__MPISHIM_LINKS" ) setenv PATH "${__MPISHIM_LINKS}:${PATH}";}}
            fish {puts stdout {set -xg PATH $__MPISHIM_LINKS (string match -v -- "$__MPISHIM_LINKS" $PATH);}}
        }
    }
}

set pages $prefix/share/man
if {$prefix ne "/usr" && [file isdirectory $pages]} {
    # Without an empty entry, a new MANPATH would hide the system's pages. Lmod counts no references to one.
    if {!$lmod || [string trim [valueOf MANPATH] :] in [list "" $pages]} {append-path MANPATH {}}
    prepend-path MANPATH $pages
}

set site $prefix/etc/mpishim/config.toml
set chosen [valueOf MPISHIM_SITE_CONFIG]
if {$chosen eq $site || $chosen eq "" && [file exists $site]} {
    setenv MPISHIM_SITE_CONFIG $site
}

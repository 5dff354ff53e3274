-- Made by "mpishim module --lua". Save it as mpishim.lua or mpishim/VERSION.lua on MODULEPATH.
local prefix = @PREFIX@
local links = @LINKS@

help("Makes mpirun and mpiexec mpishim's, whichever MPI module is loaded before or after. See: man mpishim")
whatis("Name: mpishim")
whatis("Version: " .. @VERSION@)
whatis("Description: one mpirun for any MPI and any scheduler")

-- The priority keeps the links ahead of the folders that later modules prepend.
prepend_path{"PATH", links, priority = 1000}

if prefix ~= "/usr" and isDir(prefix .. "/share/man") then
  prepend_path("MANPATH", prefix .. "/share/man")
end

local site = prefix .. "/etc/mpishim/config.toml"
local chosen = os.getenv("MPISHIM_SITE_CONFIG") or ""
if chosen == site or chosen == "" and isFile(site) then
  setenv("MPISHIM_SITE_CONFIG", site)
end

-- Made by "mpishim module --lua". Save it as mpishim.lua or mpishim/VERSION.lua on MODULEPATH.
local prefix = @PREFIX@
local links = @LINKS@

help("Makes mpirun and mpiexec mpishim's, whichever MPI module is loaded before or after. See: man mpishim")
whatis("Name: mpishim")
whatis("Version: " .. @VERSION@)
whatis("Description: one mpirun for any MPI and any scheduler")

-- The priority keeps the links ahead of the folders that later modules prepend.
prepend_path{"PATH", links, priority = 1000}

local pages = prefix .. "/share/man"
if prefix ~= "/usr" and isDir(pages) then
  -- Without an empty entry, a new MANPATH would hide the system's pages.
  local others = (os.getenv("MANPATH") or ""):gsub(":", "")
  if others == "" or others == pages then append_path("MANPATH", "") end
  prepend_path("MANPATH", pages)
end

local site = prefix .. "/etc/mpishim/config.toml"
local chosen = os.getenv("MPISHIM_SITE_CONFIG") or ""
if chosen == site or chosen == "" and isFile(site) then
  setenv("MPISHIM_SITE_CONFIG", site)
end

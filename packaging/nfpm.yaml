# The .deb and .rpm. packaging/dist lays out usr/ and sets the variables.
name: mpishim
version: ${VERSION}
arch: ${ARCH}
section: science
priority: optional
maintainer: The mpishim authors
license: MIT AND Apache-2.0 AND BSD-3-Clause AND MPL-2.0
description: |-
  one mpirun for any MPI and any scheduler
  It starts programs of Open MPI, MPICH, MVAPICH and Intel MPI under Slurm, PBS,
  Torque, ALPS or ssh. "module load mpishim" makes it the mpirun on PATH.
rpm:
  buildhost: localhost

# A tree's folders belong to the package, so only our own are given as trees.
contents:
  - {src: usr/bin/mpishim, dst: /usr/bin/mpishim}
  - {src: usr/libexec/mpishim, dst: /usr/libexec/mpishim, type: tree}
  - {src: usr/share/mpishim, dst: /usr/share/mpishim, type: tree}
  - {src: usr/share/doc/mpishim, dst: /usr/share/doc/mpishim, type: tree}
  - {src: usr/share/man/man1/, dst: /usr/share/man/man1/}
  - {src: usr/share/modulefiles/, dst: /usr/share/modulefiles/}
  - {src: usr/share/bash-completion/completions/, dst: /usr/share/bash-completion/completions/}
  - {src: usr/share/fish/vendor_completions.d/, dst: /usr/share/fish/vendor_completions.d/}
  - {src: usr/share/fish/vendor_conf.d/, dst: /usr/share/fish/vendor_conf.d/}
  # bash-completion reads this at once, and not only when mpishim is first completed, so mpirun has it too.
  - {src: /usr/share/bash-completion/completions/mpishim, dst: /etc/bash_completion.d/mpishim, type: symlink}

  - {packager: rpm, src: usr/share/zsh/site-functions/, dst: /usr/share/zsh/site-functions/}
  - {packager: deb, src: usr/share/zsh/site-functions/, dst: /usr/share/zsh/vendor-completions/}
  - {packager: deb, src: usr/share/doc/mpishim/LICENSE, dst: /usr/share/doc/mpishim/copyright}
  # Debian's Environment Modules and Lmod do not look in /usr/share/modulefiles.
  - {packager: deb, src: /usr/share/modulefiles/mpishim, dst: /usr/share/modules/modulefiles/mpishim, type: symlink}
  - {packager: deb, src: /usr/share/modulefiles/mpishim, dst: /etc/lmod/modules/mpishim, type: symlink}

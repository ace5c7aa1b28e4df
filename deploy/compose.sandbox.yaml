# Lets bubblewrap build a run's sandbox inside the container:
#
#   docker compose --file deploy/compose.yaml --file deploy/compose.sandbox.yaml up --build
#
# This loosens the container to tighten the run. The container stays unprivileged, without root or capabilities.
#
# A run gets a seccomp filter of its own. The container cannot make cgroups, so planloop counts a run's memory and
# processes itself.
services:
  planloop:
    security_opt:
      # Docker's default filter forbids new namespaces,
      - seccomp=unconfined
      # its AppArmor profile forbids mounts in them,
      - apparmor=unconfined
      # and the kernel mounts no new /proc while parts of the old one are masked.
      - systempaths=unconfined

"""The Helm chart and the Kubernetes executor, on a real node. Needs root, Debian and cgroup v1."""

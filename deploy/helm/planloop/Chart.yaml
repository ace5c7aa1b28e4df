apiVersion: v2
name: planloop
description: Plan a change with a model that reads your repository, approve it, and get a pull request.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"

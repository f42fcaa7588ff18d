apiVersion: v2
name: paddock
description: An ensemble of Paddock, a server that can stand in for Apache ZooKeeper
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.25.0-0"

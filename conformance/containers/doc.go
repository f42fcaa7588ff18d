// Package containers tests the image under podman, and the Helm chart against a real Kubernetes API server.
//
// Run it as root with make test-containers. Each server is on loopback, or in a container that has no other interface.
package containers

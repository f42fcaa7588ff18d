// Package ensemble is a deterministic simulation of an ensemble whose network, disks and processes fail.
//
// A seed decides the members and their settings, how the ensemble begins and
// changes, the clients' requests, the faults, and the order of everything down to
// single filesystem calls. Nothing runs in parallel, and time is a number.
//
// Faults are of the outside world only: the members are the product's, with no switch
// for tests. The judges see what clients were told and what the directories hold.
package ensemble

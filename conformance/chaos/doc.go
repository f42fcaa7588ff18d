// Package chaos runs ensembles of real processes through random faults, under load, and judges what their clients saw.
// Its tests need the build tag chaos: run them with make chaos.
package chaos

package testserver

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/paddock-zk/paddock/core"
	"github.com/paddock-zk/paddock/core/fixture"
	"github.com/paddock-zk/paddock/wasm/abi"
)

var errSeedOnDisk = errors.New("a server can start from a copy of files only in memory: drop the seed, or drop dataDir")

// chooseSettings checks the options, and applies them to the defaults.
func chooseSettings(options abi.FixtureOptions) (s core.Settings, err error) {
	onDisk := options.DataDir != nil || options.DataLogDir != nil
	if onDisk && (options.DataDir == nil || *options.DataDir == "") {
		return s, errors.New("dataDir is empty or missing: name a directory, or leave out dataDir and dataLogDir to run in memory")
	}
	if onDisk && len(options.SeedDataDirs) > 0 {
		return s, errSeedOnDisk
	}
	var address netip.AddrPort
	if options.Address != "" {
		address, err = netip.ParseAddrPort(options.Address)
		if err != nil {
			return s, fmt.Errorf("the address must be like 127.0.0.1:2181 or [::1]:2181: %w", err)
		}
	}
	public := address.IsValid() && !address.Addr().IsLoopback()
	s = fixture.Defaults{ManualClock: options.ManualClock, OnDisk: onDisk, Public: public}.Settings()
	if options.Settings != nil {
		if err := abi.DecodeOptions(options.Settings, &s); err != nil {
			return s, err
		}
	}
	switch {
	case s.DataDir != "" || s.DataLogDir != "":
		return s, errors.New("dataDir and dataLogDir cannot be among the settings: give each directory as an option of its own")
	case s.ClientPort != 0 && address.IsValid():
		return s, errors.New("clientPort cannot be among the settings: give the port with the address")
	case address.IsValid():
		s.ClientPort = int(address.Port())
	}
	s.DataDir = fixture.DataDir
	if onDisk {
		s.DataDir = *options.DataDir
	}
	if options.DataLogDir != nil {
		s.DataLogDir = *options.DataLogDir
	}
	return s, nil
}
